/** What a capture kept of a call, in the detail pane. */
import { html, nothing } from 'lit';
import { code, literal } from '../parts';
import type { Transcript } from './inspector';
import { counted, number } from './words';

const headings = {
  request: 'Sent',
  input: 'Input',
  body: 'Response',
  stdout: 'Output',
  stderr: 'Errors',
} as const;

/** A megabyte of text would take the page seconds to lay out. */
const mostShown = 64 * 1024;

export function transcriptSection(transcript: Transcript | undefined, show: () => void) {
  const body = !transcript
    ? html`<p class="quiet">It is for its named readers, and the ledger records each call that they read.</p>
        <vscode-button secondary icon="output" @click=${show}>Show Transcript</vscode-button>`
    : 'problem' in transcript
      ? html`<p>${literal(transcript.problem)}</p>`
      : Object.entries(headings).map(([name, heading]) => {
          const part = name as keyof typeof headings;
          return partOf(heading, transcript.content[part], transcript.cut?.[part]);
        });
  return html`<section class="transcript" aria-live="polite">
    <h3>Transcript</h3>
    ${body}
  </section>`;
}

/** `wholeSize` is given if the capture has only the start. */
function partOf(heading: string, base64 = '', wholeSize?: number) {
  const kept = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const [shown, size] = [kept.subarray(0, mostShown), wholeSize ?? kept.length];
  if (size === 0) return nothing;
  const text = new TextDecoder().decode(shown).replaceAll('\r\n', '\n').replaceAll('\t', '    ');
  const cut = `The first ${number(shown.length)} of ${counted(size, 'byte')}.`;
  const rest =
    kept.length > shown.length
      ? ` To read the ${number(kept.length)} that were kept: curfew capture read`
      : '';
  return html`<h4>${heading}</h4>
    ${shown.length > 0 ? html`<pre tabindex="0" role="group" aria-label=${heading}>${code(text)}</pre>` : nothing}
    ${shown.length < size ? html`<p class="quiet">${cut}${rest}</p>` : nothing}`;
}
