import { html, nothing } from 'lit';
import { formatDuration, localTime } from '../../../server/src/words/time';
import type { PendingCall } from '../../../server/src/protocol/request';
import { classWords, inFlightWords } from '../../../server/src/words/rules';
import { plural } from '../../../server/src/words/text';
import { agentsClaim, purposeSection, tracking } from './header';
import { code, facts, section } from './parts';

/** Nothing here folds or scrolls, so the way to the buttons leads past all that will be sent. */
export function callSections(request: PendingCall, now: number) {
  const { method = '', url = '', headers = [], command, timeout_ms } = request.content;
  const head = [`${method} ${url}`, ...headers.map(([name, value]) => `${name}: ${value}`)];
  const sent = command ?? head.join('\n');
  const effects = facts({
    Effect: classWords[request.class],
    'Time limit': formatDuration(timeout_ms),
    'Grant ends': localTime(request.ends_at, now),
    Tracker: tracking(request),
    'In flight': inFlightWords[request.on_end],
    Approver: request.by && `Only ${request.by} may approve`,
  });
  return [
    purposeSection(request, agentsClaim),
    section(command === undefined ? 'Request' : 'Command', block(sent), 'Sent once, exactly as shown'),
    input(request),
    section('What follows', effects),
  ];
}

function input({ content, input }: PendingCall) {
  if (!content.input || !input) return nothing;
  const size = plural(content.input.size, 'byte');
  const about = input.encoding === 'text' ? size : `${size} that are not text, in base64`;
  return section(content.command === undefined ? 'Body' : 'Standard input', block(input.data), about);
}

const block = (text: string) => html`<div class="block">${code(text)}</div>`;
