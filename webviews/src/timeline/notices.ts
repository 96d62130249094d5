/** What the page says about its rows: how far they can be trusted, how the search was read, and where it did not look. */
import { html, nothing } from 'lit';
import type { Banner } from '../../../server/src/features/timeline/protocol/page';
import type { EarlierLedger } from '../../../server/src/protocol/methods/log';
import { describeDamage } from '../../../server/src/words/ledgers';
import { icon, link, literal } from '../parts';
import type { View } from './feed';
import { noFilters } from './query';
import { cutOf, readingOf, tallyOf } from './reading';
import type { TimelineState } from './state';
import { moment } from './time';
import { counted } from './words';

const bannerIcons = { good: 'verified', plain: 'info', warning: 'warning', error: 'error' };

const shownLedger = ({ ledgers, filters }: TimelineState) =>
  ledgers.find(({ name }) => name === filters.ledger);

/** The extension's banner is about the current ledger, so a good one must not stand over an earlier ledger's rows. */
function bannerOf(state: TimelineState): Banner {
  const { banner = { tone: 'plain', text: '' } } = state;
  if (!shownLedger(state) || banner.tone === 'error' || banner.button?.action === 'reconnect') return banner;
  return { tone: 'plain', text: 'This is an earlier ledger, which takes no records.' };
}

export function bannerBar(state: TimelineState) {
  const { tone, text, button } = bannerOf(state);
  const act = () => button && state.act(button.action);
  return html`<div class="banner ${tone}">
    <span class="tone-${tone}">${icon(bannerIcons[tone])}</span>
    <span class="words" role="status">${literal(text)}</span>
    ${button && (tone === 'error' ? html`<vscode-button @click=${act}>${button.label}</vscode-button>` : link(button.label, act))}
    <button
      class="stop"
      title="Emergency Stop: end every grant, and refuse new requests"
      @click=${() => state.act('stop')}
    >
      <span class="tone-alarm">${icon('stop-circle')}</span>Stop…
    </button>
  </div>`;
}

export function alerts({ problem, view }: TimelineState) {
  return html`<div role="alert">
    ${problem && html`<p class="banner error">${icon('error')}${literal(problem)}</p>`}
    ${view?.damage && html`<p class="banner">${icon('warning')}${literal(describeDamage('This ledger', view.damage))}</p>`}
  </div>`;
}

/** A view has the records of one ledger, so in a store with several it offers the others. */
export function otherLedgers(state: TimelineState) {
  const offer = ({ name, left, missing, last_time }: EarlierLedger) => {
    const ended = left?.at ?? last_time;
    const words = `the ledger that ${ended === undefined ? `is kept as ${name}` : `ended ${moment(ended)}`}`;
    return missing
      ? `${words}, which is missing from the store`
      : link(words, () => state.change({ ledger: name }));
  };
  const others = state.ledgers.filter((ledger) => ledger !== shownLedger(state)).map(offer);
  if (state.filters.ledger !== undefined)
    others.push(link('the current ledger', () => state.change({ ledger: undefined })));
  if (others.length === 0) return nothing;
  return html`<p class="reading">
    Not listed or searched here: ${others.reverse().map((other, place) => [place > 0 ? ', ' : '', other])}.
  </p>`;
}

export function readingLine(state: TimelineState, { query, rows, searched }: View) {
  const reading = readingOf(query);
  if (!reading) return nothing;
  // One look may not cover them all, so the rows on show come first.
  const hidden = state.revealed.hiddenIn(query.words.length > 0 ? [...new Set([...rows, ...searched])] : []);
  const cut = state.revealed.cutIn(searched).length;
  const ends = cut > 0 ? `, and the end of the command or URL in ${counted(cut, 'long row')}` : '';
  const unsearched =
    hidden.length > 0
      ? html`Not searched: bodies, output and query values${ends}. Commands and URLs match only by a whole id
        in them. ${link('Reveal and Search Them', () => void state.reveal(hidden.flat()))}`
      : `Not searched: bodies, output and query values${ends}.`;
  return html`<p class="reading quiet">
    ${literal(reading)}. ${query.words.length > 0 ? unsearched : nothing}
  </p>`;
}

export function listFooter(state: TimelineState, view: View) {
  const { feed, filters } = state;
  const { isRaw } = view.query;
  const isFiltered = readingOf(view.query) !== '' || filters.kind !== noFilters.kind;
  const cut = cutOf(view);
  return html`<footer>
    <span class="quiet tally">${tallyOf(view)}</span>
    ${cut ? html`<span>${cut}</span>` : nothing}
    ${cut && !view.isEarly && feed.canGoDeeper ? link('Look Further Back', () => feed.goDeeper()) : nothing}
    ${link(isRaw ? 'Show Calls' : 'Show Raw Records', () => state.change({ isRaw: !isRaw }))}
    ${isFiltered ? link('Clear Filters', () => state.change(noFilters)) : nothing}
  </footer>`;
}
