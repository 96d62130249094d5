/** What `approve`, `renew`, `grant give` and `watch` share. */
import { CurfewError, invalid } from '../protocol/errors';
import type { Result } from '../protocol/methods';
import type { PendingRequest } from '../protocol/request';
import type { Narrowing } from '../protocol/terms';
import { transcriptWords } from '../words/card';
import { parseDuration } from '../words/time';
import { cardLines } from './card';
import { type Cli, exitCodes } from './cli';
import { facts, until } from './format';
import type { ApproverLogin } from './login';
import { wholeNumber } from './options';
import { confirm } from './prompt';

export interface NarrowingOptions {
  for?: string;
  /** Rules by their numbers on the card, such as `2,3`. */
  drop?: string | string[];
  ask?: string | string[];
}

export interface OfferOptions {
  yes?: boolean;
  transcript?: boolean;
  addRules?: boolean;
}

export const yesOption = ['-y, --yes', 'do not ask for confirmation'] as const;
export const transcriptOption = [
  '--transcript',
  'also keep the task’s whole URLs, bodies, input and output, for 14 days',
] as const;

export function narrowingOf(request: PendingRequest, options: NarrowingOptions): Narrowing | undefined {
  if ((options.for ?? options.drop ?? options.ask) === undefined) return undefined;
  if (request.kind === 'call')
    throw invalid('A call cannot be narrowed.', 'Approve it as it is, or deny it.');
  const places = (numbers?: string | string[]) =>
    numbers
      ?.toString()
      .trim()
      .split(/[\s,]+/)
      .map((text) => {
        const place = wholeNumber(text) - 1;
        if (request.rules[place]) return place;
        throw invalid(
          `The request has no rule ${text}.`,
          `Its rules are numbered 1 to ${request.rules.length}.`,
        );
      });
  const duration_ms = options.for === undefined ? undefined : parseDuration(options.for);
  return { duration_ms, drop: places(options.drop), ask: places(options.ask) };
}

export function decisionLine(
  { id, kind, grant }: Result<'request/decide'>,
  approved: boolean,
  addRules = false,
): string {
  if (!approved) return `Denied ${id}.`;
  if (addRules) return `Approved ${id}. It runs under ${grant.grant}, which has the added rules.`;
  if (kind === 'call') return `Approved ${id}. It runs once.`;
  return `Approved ${id}${grant.ends_at ? `, until ${until(grant.ends_at)}` : ''}.`;
}

/** Throws, before the person is asked, if they cannot keep a transcript. */
async function transcriptLines(client: ApproverLogin['client'], { kind, id }: PendingRequest) {
  const hint = 'Leave out --transcript.';
  if (kind === 'call') throw invalid('A transcript starts with a grant, not with a call.', hint);
  const offered = await client.request('transcript/offer', { grant: id });
  if (offered.refusal) throw new CurfewError('not_permitted', offered.refusal, hint);
  return [...facts({ Transcript: transcriptWords(offered, Date.now()) }), ''];
}

/** Shows the request and, if the person agrees, signs what was shown. Says whether they did. */
export async function offer(
  cli: Cli,
  { client, approver }: ApproverLogin,
  request: PendingRequest,
  { yes, narrowing, transcript, addRules }: OfferOptions & { narrowing?: Narrowing },
): Promise<boolean> {
  const wider = request.kind === 'call' && request.wider;
  if (addRules && !wider) throw invalid('This request offers no rules to add.', 'Leave out --add-rules.');
  const question = addRules
    ? 'Approve, and add to the grant?'
    : wider
      ? 'Approve once? (To add to the grant, use --add-rules.)'
      : 'Approve?';
  const kept = transcript ? await transcriptLines(client, request) : [];
  if (!yes || !cli.json) cli.note([...cardLines(request, narrowing), ...kept]);
  if (!yes && !(await confirm(question, 'To approve without being asked, add --yes.'))) {
    cli.show({ id: request.id, kind: request.kind, approved: false }, 'Not approved.');
    process.exitCode = exitCodes.failed;
    return false;
  }
  const decided = await approver.approve(request, narrowing, { transcript, addRules });
  cli.show({ ...decided, approved: true }, decisionLine(decided, true, addRules));
  return true;
}

/** A request that the approver drew up is not left waiting. */
export async function offerOwn(
  cli: Cli,
  session: ApproverLogin,
  request: PendingRequest,
  options: OfferOptions,
) {
  let approved = false;
  try {
    approved = await offer(cli, session, request, options);
  } finally {
    if (!approved) await session.client.request('grant/revoke', { grant: request.id, reason: 'Withdrawn' });
  }
}
