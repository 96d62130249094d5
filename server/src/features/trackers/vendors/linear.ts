import * as z from 'zod';
import type { Vendor } from '.';
import { OptionalTimestamp, teamKey, Timestamp } from './shared';

const issueQuery =
  'query ($id: String!) { issue(id: $id) { state { type } updatedAt completedAt canceledAt } }';
const historyQuery = `query ($id: String!, $after: String) { issue(id: $id) {
  stateHistory(first: 100, after: $after) { nodes { startedAt state { type } } pageInfo { hasNextPage endCursor } }
} }`;
const closedTypes = ['completed', 'canceled', 'duplicate'];

const graphql = (query: string, variables: object) => ({
  path: '/graphql',
  body: JSON.stringify({ query, variables }),
});
const issueWith = <S extends z.ZodRawShape>(fields: S) =>
  z.object({ data: z.object({ issue: z.object(fields) }) });

const LinearState = z.object({ type: z.string() });
const Issue = issueWith({
  state: LinearState,
  updatedAt: OptionalTimestamp,
  completedAt: OptionalTimestamp,
  canceledAt: OptionalTimestamp,
});
const History = issueWith({
  stateHistory: z.object({
    nodes: z.array(z.object({ startedAt: Timestamp, state: LinearState.nullable() })),
    pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullish() }),
  }),
});
/** GraphQL's failures come with status 200 or 400. */
const Failed = z.object({
  errors: z.array(
    z.object({
      message: z.string().optional(),
      extensions: z.object({ code: z.string().optional() }).optional(),
    }),
  ),
});

export const linear: Vendor = {
  example: 'https://linear.app/WORKSPACE',
  needsToken: true,
  apiUrl: ({ hostname, origin }) => (hostname === 'linear.app' ? 'https://api.linear.app' : origin),
  keyOfPage: (path) => teamKey(/^\/issue\/([^/]+)/.exec(path)?.[1]),
  keyOfWord: teamKey,
  headers: (token) => ({ 'content-type': 'application/json', ...(token && { authorization: token }) }),
  ask: (id) => graphql(issueQuery, { id }),
  read(json) {
    const issue = Issue.safeParse(json).data?.data.issue;
    if (issue) {
      const closedAt = issue.completedAt ?? issue.canceledAt;
      return { closed: closedTypes.includes(issue.state.type), closedAt, changedAt: issue.updatedAt };
    }
    const error = Failed.safeParse(json).data?.errors[0];
    if (error?.extensions?.code === 'RATELIMITED') return 'rate_limited';
    if (error?.extensions?.code === 'AUTHENTICATION_ERROR') return 'refused';
    return error?.message?.startsWith('Entity not found') ? 'missing' : undefined;
  },
  async closes({ key: id, get }) {
    const times = [];
    for (let after: string | null | undefined; ;) {
      const page = await get(graphql(historyQuery, { id, after }), History);
      const { nodes, pageInfo } = page.data.data.issue.stateHistory;
      for (const { state, startedAt } of nodes)
        if (state && closedTypes.includes(state.type)) times.push(startedAt);
      if (!pageInfo.hasNextPage) return times;
      after = pageInfo.endCursor;
    }
  },
  quota: {
    remaining: 'x-ratelimit-requests-remaining',
    reset: 'x-ratelimit-requests-reset',
    resetAt: Number,
  },
};
