import type * as z from 'zod';
import type { HttpHeaders } from '../../../platform/http-request';
import type { TrackerKind, Tracker } from '../protocol/schema';
import { github, gitlab } from './github-gitlab';
import { jira } from './jira';
import { linear } from './linear';
import { pagerduty } from './pagerduty';

export const vendors: Partial<Record<TrackerKind, Vendor>> = { github, gitlab, jira, linear, pagerduty };

/** A request to a tracker's API. With a body, it is a POST. */
export interface ApiRequest {
  path: string;
  body?: string;
}

/** What a tracker says of one item. Times are by the tracker's clock. */
export interface ItemState {
  closed: boolean;
  closedAt?: number;
  /** No close or reopening is later than this. */
  changedAt?: number;
}

export interface HistoryQuery {
  key: string;
  /** The JSON that `read` was given. */
  item: unknown;
  /** Earlier closes may be left out. By the tracker's clock. */
  since: number;
  /** Rejects if the tracker fails, if its answer does not fit `shape`, or after too many requests. */
  get: <T>(request: ApiRequest, shape: z.ZodType<T>) => Promise<{ data: T; headers: HttpHeaders }>;
}

/** How one kind of tracker names its items and says whether they are closed. */
export interface Vendor {
  /** Its public site, if all its customers share one. */
  site?: string;
  /** Stands for `url` in hints. */
  example: string;
  /** Whether keys lie in projects, so that a bare number needs the tracker's `project`. */
  hasProjects?: boolean;
  needsToken?: boolean;
  apiUrl(url: URL): string;
  /** The key that a page shows. `path` is what follows the tracker's `url`, still percent-encoded. */
  keyOfPage(path: string, query: URLSearchParams): string | undefined;
  /** The key for a word that matched one of the tracker's patterns. */
  keyOfWord(word: string, tracker: Tracker): string | undefined;
  headers(token: string | undefined): Record<string, string>;
  /** `key` came from one of the two functions above. */
  ask(key: string): ApiRequest;
  /** Reads a response's JSON. Undefined if it says none of these. */
  read(json: unknown): ItemState | 'missing' | 'refused' | 'rate_limited' | undefined;
  /** When an item that is open was closed before, in any order. */
  closes(query: HistoryQuery): Promise<number[]>;
  /** The headers that give the requests left, and when there will be more. */
  quota: { remaining: string; reset: string; resetAt(value: string, now: number): number };
}
