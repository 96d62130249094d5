import * as z from 'zod';
import { isoTime } from '../../../platform/clock';
import type { Vendor } from '.';
import { numberIn, OptionalTimestamp, Timestamp } from './shared';

const Incident = z.object({
  incident: z.object({ status: z.string(), last_status_change_at: OptionalTimestamp }),
});
const IncidentId = z.object({ incident: z.object({ id: z.string().regex(/^[A-Z\d]{1,32}$/) }) });
const Log = z.object({
  log_entries: z.array(z.object({ type: z.string(), created_at: Timestamp })),
  more: z.boolean().optional(),
});

/** A key is an incident's id or its number: the API takes either. */
export const pagerduty: Vendor = {
  example: 'https://example.pagerduty.com',
  needsToken: true,
  apiUrl({ hostname, origin }) {
    if (hostname.endsWith('.eu.pagerduty.com')) return 'https://api.eu.pagerduty.com';
    return hostname.endsWith('.pagerduty.com') ? 'https://api.pagerduty.com' : origin;
  },
  // Upper case only: /incidents/count and its like are other parts of the API.
  keyOfPage: (path) => /^\/incidents\/([A-Z\d]{1,32})(?:\/|$)/.exec(path)?.[1],
  keyOfWord: (word) => (/^[PQ][A-Z\d]{6,31}$/i.test(word) ? word.toUpperCase() : numberIn(word)),
  headers: (token) => ({
    accept: 'application/vnd.pagerduty+json;version=2',
    ...(token && { authorization: `Token token=${token}` }),
  }),
  ask: (key) => ({ path: `/incidents/${key}` }),
  read(json) {
    const incident = Incident.safeParse(json).data?.incident;
    const changedAt = incident?.last_status_change_at;
    return incident && { closed: incident.status === 'resolved', closedAt: changedAt, changedAt };
  },
  async closes({ key, item, since, get }) {
    const id = IncidentId.safeParse(item).data?.incident.id ?? key;
    const path = `/incidents/${id}/log_entries?limit=100${since > 0 ? `&since=${isoTime(since)}` : ''}`;
    const entries = [];
    for (let more: boolean | undefined = true; more;) {
      const page: z.infer<typeof Log> = (await get({ path: `${path}&offset=${entries.length}` }, Log)).data;
      entries.push(...page.log_entries);
      more = page.more;
    }
    return entries.filter(({ type }) => type === 'resolve_log_entry').map(({ created_at }) => created_at);
  },
  quota: {
    remaining: 'ratelimit-remaining',
    reset: 'ratelimit-reset',
    resetAt: (seconds, now) => now + Number(seconds) * 1000,
  },
};
