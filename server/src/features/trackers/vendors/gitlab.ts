import * as z from 'zod';
import type { Vendor } from '.';
import { allPages, bearer, epochSeconds, numberIn, projectKey, readIssue, Timestamp } from './shared';

const StateEvent = z.object({ state: z.string(), created_at: Timestamp });

const pathOf = (key: string) => `/projects/${key.replaceAll('/', '%2F').replace('#', '/issues/')}`;

/** Under /groups/ a work item is an epic, which the issues API does not know. */
const page = /^\/(?!groups\/)(.+?)\/-\/(?:issues|issues\/incident|work_items)\/([1-9]\d{0,9})(?:\/|$)/;

export const gitlab: Vendor = {
  site: 'https://gitlab.com',
  example: 'https://gitlab.example.com',
  hasProjects: true,
  apiUrl: ({ href }) => `${href.replace(/\/$/, '')}/api/v4`,
  keyOfPage(path) {
    const [, project, number] = page.exec(path) ?? [];
    return projectKey(project, number);
  },
  keyOfWord: (word, { project }) => projectKey(project, numberIn(word)),
  headers: bearer,
  ask: (key) => ({ path: pathOf(key) }),
  read: readIssue,
  async closes(query) {
    const events = await allPages(`${pathOf(query.key)}/resource_state_events`, StateEvent, query);
    return events.filter(({ state }) => state === 'closed').map(({ created_at }) => created_at);
  },
  quota: { remaining: 'ratelimit-remaining', reset: 'ratelimit-reset', resetAt: epochSeconds },
};
