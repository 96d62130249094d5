/** What to say of a request that no longer waits. */
import { hasReason, isCurfewError, type Reason } from '../../../server/src/protocol/errors';
import type { GrantView } from '../../../server/src/protocol/grant';
import { endOf } from '../../../server/src/protocol/narrow';
import type { PendingGrant, ToCard } from '../../../server/src/protocol/request';
import { plural } from '../../../server/src/words/text';
import { formatDuration } from '../../../server/src/words/time';

const lapses: Partial<Record<Reason, string>> = {
  approval_expired: 'Lapsed: nobody decided this request in time, so nothing ran.',
  grant_ended: 'Lapsed: its grant or its run has ended, so nothing ran.',
  not_found: 'Lapsed: the broker no longer has this request, so it cannot be decided now.',
};

/** Undefined unless `error` means that a request is no longer waiting. */
export function settledBy(error: unknown): ToCard['settled'] {
  if (hasReason(error, 'already_decided')) return { title: 'Already decided', words: error.message };
  const words = isCurfewError(error) && lapses[error.reason];
  return words ? { title: 'No longer waiting', words } : undefined;
}

/** The card for a request that someone has decided, with their changes. Undefined if nobody has. */
export function decidedCard(request: PendingGrant, grant: GrantView): Partial<ToCard> | undefined {
  const { approver, approved_at, ends_at, note } = grant;
  if (approver === undefined) return undefined;
  const noted = note ? ` Their note to the agent: ${note}` : '';
  if (!approved_at || !ends_at) {
    const words = `This request has already been decided. Nothing was granted.${noted}`;
    return { settled: { title: `Denied by ${approver}`, words } };
  }

  // The grant has the kept rules, in the request's order.
  const kept = [...grant.rules];
  const views = request.rules.map(({ text }) => (kept[0]?.text === text ? kept.shift() : undefined));
  const places = [...views.keys()];
  const drop = places.filter((place) => !views[place]);
  const ask = places.filter((place) => views[place] && views[place].mode !== request.rules[place]?.mode);
  const [start, end] = [Date.parse(approved_at), Date.parse(ends_at)];
  const isShorter = endOf(request.content, start) - end >= 1000;
  const duration_ms = isShorter ? end - start : undefined;

  const changes = [
    drop.length > 0 && `dropped ${plural(drop.length, 'rule')}`,
    ask.length > 0 && `made ${plural(ask.length, 'rule')} ask each time`,
    duration_ms && `shortened it to ${formatDuration(duration_ms)}`,
  ].filter((change) => typeof change === 'string');
  const how = changes.length > 0 ? new Intl.ListFormat('en-GB').format(changes) : 'changed nothing';
  const rules = request.rules.map((asked, place) => views[place] ?? asked);
  return {
    request: { ...request, rules, excluded: grant.excluded },
    narrowing: { drop, ask, duration_ms },
    settled: {
      title: `Approved by ${approver}`,
      words: `This request has already been decided. They ${how}, and the card shows what they granted.${noted}`,
    },
  };
}
