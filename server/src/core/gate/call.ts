import { hash } from 'node:crypto';
import { byBroker, type Grant } from '../grants/grant';
import type { Refusal } from '../grants/refusals';
import { scopeOf } from '../grants/scope';
import type { Signer } from '../identity/approvers';
import { actorOf, type Caller } from '../identity/caller';
import { newId } from '../../platform/ids';
import type { CallResult } from '../../protocol/call';
import type { CallFacts } from '../../protocol/events/calls';
import type { OnEnd } from '../../protocol/rule';
import { type Facts, redact, redactionVersion } from '../rules';
import { addressOf, type Registry } from '../targets/registry';
import type { Attempt, Submission } from './attempt';
import type { Streams } from '../../output/kept';

export interface Finished {
  result: Omit<CallResult, 'call' | 'truncated'>;
  streams?: Streams;
  /** The call that follows this one's redirect, and whose result stands for both. */
  next?: Call;
}

export interface Origin {
  /** The broker's own attempt for a closure. It is never sent, whatever the checks say. */
  probe?: true;
  /** The person's token that came with it was refused. The call is then recorded as the agent's own. */
  unproven?: Refusal;
  redirect?: { of: string; hops: number; to?: URL };
}

/** One call on its way through the gate. */
export class Call {
  readonly id = newId('c');
  readonly done: Promise<Finished>;
  readonly cancel = new AbortController();
  finish!: (finished: Finished) => void;
  /** It came before its grant's end, and had to wait for the ledger to catch up. */
  queued = false;
  /** It waits for a person. */
  held = false;
  /** Only its refusal's record is still to come. */
  refused = false;
  /** The ledger has a beginning for it, and so is owed an outcome. */
  begun = false;
  /** A capture covered it when it began, so its input is kept. */
  captured = false;
  /** The person who approved this very call, and the key that they signed with. */
  approver: Signer | undefined;
  /** Set at the moment of sending, to what becomes of the call if its grant ends. */
  sent: OnEnd | undefined;
  /** The grant whose end governs it: its own, or a successor that covers it. */
  under: Grant | undefined;
  /** The size of its body or stdin, which is kept for as long as it is. */
  inputBytes = 0;
  /** What the rules made of it. */
  described: Facts | undefined;

  constructor(
    readonly caller: Caller,
    readonly submission: Omit<Submission, 'parse'>,
    readonly grant: Grant | undefined,
    readonly attempt: Attempt,
    readonly origin: Origin,
  ) {
    this.done = new Promise((resolve) => (this.finish = resolve));
    this.under = grant;
    this.described = attempt.call?.facts;
  }

  /** What each of its records says. */
  facts(registry: Registry): CallFacts {
    const { grant, caller, origin } = this;
    const name = this.attempt.call?.target ?? '';
    const target = (grant && scopeOf(grant.terms, registry).catalog.target(name)) ?? registry.target(name);
    const destination = origin.redirect?.to?.origin ?? (target && addressOf(target.endpoint));
    const operation = this.described?.operation;
    const task = grant?.terms.task;
    const who = origin.probe
      ? { run: 'broker', subject: byBroker.by, actor: 'the broker, proving an end' }
      : { run: caller.run.run, subject: caller.subject, actor: actorOf(caller) };
    return {
      call: this.id,
      grant: grant?.id ?? redact(this.submission.grant),
      task,
      ...who,
      correlation:
        task &&
        operation &&
        `x_${hash('sha256', JSON.stringify([task, operation, destination])).slice(0, 20)}`,
      channel: this.submission.channel,
      target: target?.name,
      environment: target?.environment,
      account: target?.account,
      destination,
      operation,
      redirect_of: origin.redirect?.of,
      redaction: redactionVersion,
    };
  }
}
