import * as z from 'zod';
import type { Vendor } from '.';
import { allPages, bearer, epochSeconds, numberIn, projectKey, readIssue, Timestamp } from './shared';

const IssueEvent = z.object({ event: z.string(), created_at: Timestamp });

/** A pull request is an issue too, and a merged one is closed. */
const pathOf = (key: string) => `/repos/${key.replace('#', '/issues/')}`;

export const github: Vendor = {
  site: 'https://github.com',
  example: 'https://github.example.com',
  hasProjects: true,
  apiUrl: ({ hostname, origin }) =>
    hostname === 'github.com' || hostname.endsWith('.ghe.com')
      ? `https://api.${hostname}`
      : `${origin}/api/v3`,
  keyOfPage(path) {
    const [, project, number] = /^\/([^/]+\/[^/]+)\/(?:issues|pull)\/([1-9]\d{0,9})(?:\/|$)/.exec(path) ?? [];
    return projectKey(project, number);
  },
  keyOfWord: (word, { project }) => projectKey(project, numberIn(word)),
  headers: (token) => ({ accept: 'application/vnd.github+json', ...bearer(token) }),
  ask: (key) => ({ path: pathOf(key) }),
  read: readIssue,
  async closes(query) {
    const events = await allPages(`${pathOf(query.key)}/events`, IssueEvent, query);
    return events.filter(({ event }) => event === 'closed').map(({ created_at }) => created_at);
  },
  quota: { remaining: 'x-ratelimit-remaining', reset: 'x-ratelimit-reset', resetAt: epochSeconds },
};
