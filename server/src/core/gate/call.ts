/**
 * The stages of a call. Each step of the gate takes one and gives the next, so a step cannot be skipped:
 * only an `Approved` call can be recorded, and only a `Recorded` one can be sent.
 */
import type { CallFacts } from '../../protocol/events/calls';
import type { RuleText } from '../../protocol/rule';
import type { Target } from '../../protocol/target';
import type { Grant } from '../grants/grant';
import type { Refusal } from '../grants/refusals';
import type { ApproverIdentity } from '../identity/approvers';
import type { Caller } from '../identity/caller';
import type { ParsedCall, Permission, Policy } from '../rules';
import type { SavedCredential } from '../targets/registry';

/** How a call came to the gate, where that is not simply from an agent. */
export interface Arrival {
  /** The broker's own attempt, to prove that a grant has ended. It is never sent, whatever the checks say. */
  probe?: true;
  /** Why it is refused already: its upload failed, or its person's token did, and it counts as the agent's own. */
  refusedAlready?: Refusal;
  /** It passed the checks when it came, and then waited for its upload. So an end meanwhile does not make it late. */
  wasUploading?: boolean;
  /** It follows a redirect, and stays on that call's `task`. With `to`, it is that call again, sent there with no credential. */
  redirect?: { of: string; task: string; hops: number; to?: URL; approver?: ApproverIdentity };
}

/** A call as a front hands it over. */
export interface Submission extends Arrival {
  /** If it is left out, the gate chooses among the run's grants. */
  grant?: string;
  channel: string;
  timeout?: string;
  /** If no rule of the grant covers it, a person is asked about this one call. */
  askOnce?: boolean;
  /** Reads the call as one to any of these targets, or throws a CurfewError. */
  parse: (targets: Target[]) => ParsedCall;
}

/** Stage 1: parsed, once. Nothing after this may decode or quote it again. */
export type Call = Arrival & {
  id: string;
  caller: Caller;
  channel: string;
  /** As the caller gave them. */
  given: Pick<Submission, 'grant' | 'timeout'>;
  /** No rule of its grant covers it, and the agent asks for it. Its grant may not pin its target, so this does. */
  outside?: { targetDigest: string };
} & (
    | { grant: Grant; parsed: ParsedCall; timeoutMs: number; flaw?: undefined }
    /** It has no grant, or cannot be read. The `flaw` is told in its turn among the checks. */
    | { grant?: Grant; parsed?: ParsedCall; flaw: Refusal }
  );

/** Stage 2: its grant is in force and covers it. */
export interface Permitted extends Permission {
  call: Call;
  grant: Grant;
  /** What it was matched against. `policyOf` gives another object once anything in it has changed. */
  policy: Policy;
  target: Target;
  credential: SavedCredential;
  timeoutMs: number;
  /** For a call outside the rules: those that would cover it. */
  missing?: RuleText[];
  approver?: ApproverIdentity;
}

/** Stage 3: a rule allows it, or a person has approved this very call. */
export type Approved = Permitted & ({ verdict: 'allow' } | { approver: ApproverIdentity });

/** Stage 4: its intent is on disk. Stage 5 is `Sent`, which the channel's sender gives. */
export type Recorded = Approved & {
  /** What the intent says of it, and the result repeats. */
  about: CallFacts;
  /** A capture covered it when it began, so its input is kept. */
  captured: boolean;
};

export function isApproved(permitted: Permitted): permitted is Approved {
  return permitted.verdict === 'allow' || permitted.approver !== undefined;
}

export function isRefusal(step: object): step is Refusal {
  return 'reason' in step;
}
