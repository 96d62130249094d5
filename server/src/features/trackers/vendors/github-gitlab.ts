/** GitHub and GitLab, whose issues differ in little but their addresses. */
import * as z from 'zod';
import type { ItemState, HistoryQuery, Vendor } from '.';
import { OptionalTimestamp, isProjectPath, numberIn, Timestamp, bearer } from './shared';

const Issue = z.object({
  state: z.enum(['open', 'opened', 'closed']),
  closed_at: OptionalTimestamp,
  updated_at: OptionalTimestamp,
});

function readIssue(json: unknown): ItemState | undefined {
  const issue = Issue.safeParse(json).data;
  return (
    issue && { closed: issue.state === 'closed', closedAt: issue.closed_at, changedAt: issue.updated_at }
  );
}

/** Every page of a list. The address in `Link` is never followed. */
async function allPages<T>(path: string, entry: z.ZodType<T>, { get }: HistoryQuery): Promise<T[]> {
  const entries: T[] = [];
  for (let page = 1; ; page++) {
    const { data, headers } = await get({ path: `${path}?per_page=100&page=${page}` }, z.array(entry));
    entries.push(...data);
    if (!String(headers.link).includes('rel="next"')) return entries;
  }
}

const epochSeconds = (value: string) => Number(value) * 1000;

/** Such as `acme/shop#12`. */
function projectKey(project: string | undefined, number: string | undefined): string | undefined {
  return project && number && isProjectPath(project) ? `${project.toLowerCase()}#${number}` : undefined;
}

const issues: Pick<Vendor, 'hasProjects' | 'keyOfWord' | 'read'> = {
  hasProjects: true,
  keyOfWord: (word, { project }) => projectKey(project, numberIn(word)),
  read: readIssue,
};

const IssueEvent = z.object({ event: z.string(), created_at: Timestamp });

/** A pull request is an issue too, and a merged one is closed. */
const githubPath = (key: string) => `/repos/${key.replace('#', '/issues/')}`;

export const github: Vendor = {
  site: 'https://github.com',
  example: 'https://github.example.com',
  ...issues,
  apiUrl: ({ hostname, origin }) =>
    hostname === 'github.com' || hostname.endsWith('.ghe.com')
      ? `https://api.${hostname}`
      : `${origin}/api/v3`,
  keyOfPage(path) {
    const [, project, number] = /^\/([^/]+\/[^/]+)\/(?:issues|pull)\/([1-9]\d{0,9})(?:\/|$)/.exec(path) ?? [];
    return projectKey(project, number);
  },
  headers: (token) => ({ accept: 'application/vnd.github+json', ...bearer(token) }),
  ask: (key) => ({ path: githubPath(key) }),
  async closes(query) {
    const events = await allPages(`${githubPath(query.key)}/events`, IssueEvent, query);
    return events.filter(({ event }) => event === 'closed').map(({ created_at }) => created_at);
  },
  quota: { remaining: 'x-ratelimit-remaining', reset: 'x-ratelimit-reset', resetAt: epochSeconds },
};

const StateEvent = z.object({ state: z.string(), created_at: Timestamp });

const gitlabPath = (key: string) => `/projects/${key.replaceAll('/', '%2F').replace('#', '/issues/')}`;

/** Under /groups/ a work item is an epic, which the issues API does not know. */
const gitlabPage = /^\/(?!groups\/)(.+?)\/-\/(?:issues|issues\/incident|work_items)\/([1-9]\d{0,9})(?:\/|$)/;

export const gitlab: Vendor = {
  site: 'https://gitlab.com',
  example: 'https://gitlab.example.com',
  ...issues,
  apiUrl: ({ href }) => `${href.replace(/\/$/, '')}/api/v4`,
  keyOfPage(path) {
    const [, project, number] = gitlabPage.exec(path) ?? [];
    return projectKey(project, number);
  },
  headers: bearer,
  ask: (key) => ({ path: gitlabPath(key) }),
  async closes(query) {
    const events = await allPages(`${gitlabPath(query.key)}/resource_state_events`, StateEvent, query);
    return events.filter(({ state }) => state === 'closed').map(({ created_at }) => created_at);
  },
  quota: { remaining: 'ratelimit-remaining', reset: 'ratelimit-reset', resetAt: epochSeconds },
};
