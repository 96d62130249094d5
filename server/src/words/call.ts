/** How a call is put to a person. It reads nothing but the content that their approval signs. */
import type { CallContent } from '../protocol/request';

export interface CallWords {
  /** The call in one line, such as `POST https://ops.example/restart`. */
  line: string;
  /** All that is sent, apart from the input. It starts with `line`. */
  sent: string;
  /** The heading above `sent`. */
  heading: string;
  /** As in “asks to send”. */
  verb: string;
  /** As in “Sent to ops once”. */
  destination: string;
  /** The input's name as a heading, and at the start of a sentence. */
  inputHeading: string;
  inputName: string;
}

export function callWords({ method = '', url = '', headers = [], command }: CallContent): CallWords {
  if (command !== undefined) {
    const input = { inputHeading: 'Standard input', inputName: 'Standard input' };
    return { line: command, sent: command, heading: 'Command', verb: 'run', destination: 'Run on', ...input };
  }
  const line = `${method} ${url}`;
  const sent = [line, ...headers.map(([name, value]) => `${name}: ${value}`)].join('\n');
  const input = { inputHeading: 'Body', inputName: 'The body' };
  return { line, sent, heading: 'Request', verb: 'send', destination: 'Sent to', ...input };
}
