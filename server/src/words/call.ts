/** How a call is put to a person. Apart from its labels, this shows only the content that their approval signs. */
import type { PendingCall } from '../protocol/request';

export const outsideWarning = 'This call is outside the grant: none of its rules covers it.';

export function callWords({ content, labels }: Pick<PendingCall, 'content' | 'labels'>) {
  // The card has places of its own for the first seven. What is left is the channel's.
  const { grant, target, target_digest, input, timeout_ms, on_end, outside_rules, ...own } = content;
  const { method, url, headers = [], command, ...others } = own;
  const start = [command, [method, url].filter(Boolean).join(' ')].filter(Boolean);
  const named = Object.entries(others).map(
    ([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  const lines = [...start, ...named, ...headers.map(([name, value]) => `${name}: ${value}`)];
  return {
    /** The call in one line, such as `POST https://ops.example/restart`. */
    line: lines[0] ?? '',
    /** All that is sent, apart from the input. It starts with `line`. */
    sent: lines.join('\n'),
    heading: labels.heading,
    verb: labels.verb,
    destination: labels.verb === 'run' ? 'Run on' : 'Sent to',
    inputHeading: labels.input_heading,
    inputName: labels.input_name,
  };
}

/** A call's command or URL, from its protected part. Query values that the ledger does not keep show as `…`. */
export function submittedText({ submitted, query_omitted }: Record<string, unknown> = {}):
  string | undefined {
  if (typeof submitted !== 'string') return undefined;
  return query_omitted ? `${submitted}${submitted.includes('?') ? '&' : '?'}…` : submitted;
}

const looks = new Map([
  ['http', { icon: 'globe', exampleRule: 'GET /checkout/**' }],
  ['ssh', { icon: 'terminal', exampleRule: 'systemctl status *' }],
]);

/** How the editor shows a channel. One that is not listed gets a plain look. */
export function channelLook(channel: unknown): { icon: string; exampleRule?: string } {
  return looks.get(String(channel)) ?? { icon: 'plug' };
}
