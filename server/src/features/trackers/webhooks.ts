import { createHmac, timingSafeEqual } from 'node:crypto';
import * as z from 'zod';
import type { HttpHeaders } from '../../platform/http-request';
import { jsonIn } from '../../protocol/json-outline';
import { keyOfPage } from './links';
import type { Tracker, TrackerKind } from './protocol/schema';

/** A tracker's word that an item closed. */
export interface CloseEvent {
  /** Every key that the item goes by. */
  keys: [string, ...string[]];
  closedAt: number;
}

/** Only the body is signed, so nothing but the signature is ever read from a header. */
interface WebhookFormat {
  header: string;
  /** What precedes the hex of each HMAC-SHA256 in the header. */
  prefix: string;
  /** `ignored` is any other event. */
  read(body: string, tracker: Tracker): CloseEvent | 'ignored' | 'malformed';
}

const EventTime = z.iso.datetime({ offset: true }).transform((text) => Date.parse(text));

const GitHubItem = z.object({ html_url: z.url(), closed_at: EventTime });
const GitHubClosed = z.object({
  action: z.literal('closed'),
  issue: GitHubItem.optional(),
  pull_request: GitHubItem.optional(),
});

const PagerDutyResolved = z.object({
  event: z.object({
    event_type: z.literal('incident.resolved'),
    occurred_at: EventTime,
    data: z.object({ id: z.string().max(64), number: z.number().optional() }),
  }),
});

const TaskClosed = z.object({
  event: z.literal('task_closed'),
  task: z.string().trim().min(1).max(200),
  closed_at: EventTime,
});

export const webhookFormats: Partial<Record<TrackerKind, WebhookFormat>> = {
  github: {
    header: 'x-hub-signature-256',
    prefix: 'sha256=',
    read(body, tracker) {
      // A form is GitHub's default content type.
      const json = jsonIn(
        body.startsWith('payload=') ? (new URLSearchParams(body).get('payload') ?? '') : body,
      );
      if (json === undefined) return 'malformed';
      const event = GitHubClosed.safeParse(json).data;
      const item = event?.pull_request ?? event?.issue;
      const key = item && keyOfPage(new URL(item.html_url), tracker);
      return item && key ? { keys: [key], closedAt: item.closed_at } : 'ignored';
    },
  },
  pagerduty: {
    header: 'x-pagerduty-signature',
    prefix: 'v1=',
    read(body) {
      const json = jsonIn(body);
      if (json === undefined) return 'malformed';
      const event = PagerDutyResolved.safeParse(json).data?.event;
      if (!event) return 'ignored';
      const { id, number } = event.data;
      return { keys: number === undefined ? [id] : [id, String(number)], closedAt: event.occurred_at };
    },
  },
  generic: {
    header: 'x-curfew-signature',
    prefix: 'sha256=',
    read(body) {
      const event = TaskClosed.safeParse(jsonIn(body)).data;
      return event ? { keys: [event.task.toUpperCase()], closedAt: event.closed_at } : 'malformed';
    },
  },
};

/** Whether any signature in the header is right: a sender that is changing its secret gives several. */
export function isSigned(
  { header, prefix }: WebhookFormat,
  headers: HttpHeaders,
  body: Buffer,
  secret: string,
): boolean {
  const expected = Buffer.from(prefix + createHmac('sha256', secret).update(body).digest('hex'));
  return String(headers[header] ?? '')
    .split(',')
    .map((signature) => Buffer.from(signature.trim().toLowerCase()))
    .some((given) => given.length === expected.length && timingSafeEqual(given, expected));
}
