import { html, nothing, svg } from 'lit';
import type { Lane } from '../../../server/src/features/timeline/protocol/methods';
import { endName } from '../../../server/src/words/grant';
import { visible } from '../../../server/src/words/text';
import { formatTimeLeft } from '../../../server/src/words/time';
import { icon, line, link, PageElement } from '../parts';
import type { Feed, View } from './feed';
import { describeMark, describeMarks, drawMarks, laneHeight, legend, middle, nearest, place } from './marks';
import { between, isOpen, latestOf, spanAround, spanOf, ticksOf, type TimeSpan } from './time';
import { agentName, counted, number } from './words';

/** Room for a mark at the very start, and for a proof and an attempt past the very end. */
const inset = { left: 10, right: 44 };
const pixelsForTick = 96;
/** A pointer that moves less than this has clicked. */
const shortestDrag = 4;

interface Picture {
  lanes: Lane[];
  span: TimeSpan;
  now: number;
  /** The selected record, and the others of its call. */
  seqs: number[];
  pickSpan: (span: TimeSpan) => void;
  pickRecord: (seq: number) => void;
  pickGrant: (grant: string) => void;
}

/** A lane for each grant, over one axis. */
class Lanes extends PageElement {
  static override properties = {
    picture: { attribute: false },
    width: { state: true },
    drag: { state: true },
  };
  declare picture: Picture;
  declare private width?: number;
  /** In pixels along the axis. Its span stays still while a live picture moves on. */
  declare private drag?: { from: number; to: number; span: TimeSpan };

  protected override firstUpdated(): void {
    const axis = this.querySelector('.axis .track') as Element;
    new ResizeObserver(() => (this.width = axis.clientWidth)).observe(axis);
  }

  private get span(): TimeSpan {
    return this.drag?.span ?? this.picture.span;
  }

  private get scale(): number {
    return Math.max(1, (this.width ?? 0) - inset.left - inset.right) / (this.span.to - this.span.from);
  }

  private readonly xOf = (time: number) =>
    Math.round(
      Math.max(-100, Math.min(inset.left + (time - this.span.from) * this.scale, (this.width ?? 0) + 100)),
    );

  private dragged({ from, to }: { from: number; to: number }): TimeSpan {
    const timeOf = (x: number) => Math.round(this.span.from + (x - inset.left) / this.scale);
    const start = timeOf(Math.min(from, to));
    return { from: start, to: Math.max(start + 1, timeOf(Math.max(from, to))) };
  }

  override render() {
    const { lanes } = this.picture;
    const ticks = ticksOf(this.span, Math.max(1, ((this.width ?? 0) - inset.right) / pixelsForTick));
    const grid = ticks.map(({ time }) => `M${this.xOf(time) + 0.5} 0v${laneHeight}`).join('');
    const picked = this.isDragging && this.drag && this.dragged(this.drag);
    const label = (x: number, text: string) =>
      svg`<text x=${x} y="15" text-anchor=${x < 40 ? 'start' : 'middle'}>${text}</text>`;
    return html`
      <div class="axis" aria-hidden="true">
        <div
          class="track"
          @pointerdown=${this.press}
          @pointermove=${this.move}
          @pointerup=${this.release}
          @lostpointercapture=${this.drop}
        >
          <svg height="22">
            ${
              picked
                ? label(
                    Math.max(90, Math.min(this.xOf((picked.from + picked.to) / 2), (this.width ?? 0) - 90)),
                    between(picked.from, picked.to),
                  )
                : ticks.map((tick) => label(this.xOf(tick.time), tick.label))
            }
          </svg>
        </div>
      </div>
      <ul aria-label="Grants">
        ${this.width ? lanes.map((lane) => this.lane(lane, grid)) : nothing}
      </ul>
    `;
  }

  private lane(lane: Lane, grid: string) {
    const { seqs, now, pickGrant } = this.picture;
    const placed = place(lane, this.xOf);
    const selected = placed.findLast(({ mark }) => seqs.includes(mark.first) || seqs.includes(mark.last));
    const { from = 0, to = 0 } = this.drag ?? {};
    return html`<li class="lane">
      <button class="name" title="Show only this grant" @click=${() => pickGrant(lane.grant)}>
        <span class="cut whose" title=${visible(`${lane.task} · ${lane.actor}`)}
          ><b>${line(lane.task)}</b> ${line(agentName(lane.actor))}</span
        >
        <span class="cut quiet" title=${visible(lane.purpose)}>${line(lane.purpose)}</span>
      </button>
      <div
        class="track"
        role="img"
        aria-label=${describeMarks(lane)}
        @pointerdown=${this.press}
        @pointermove=${(event: PointerEvent) => this.move(event, lane)}
        @pointerup=${(event: PointerEvent) => this.release(event, lane)}
        @lostpointercapture=${this.drop}
      >
        <svg height=${laneHeight}>
          <path class="grid" d=${grid} />
          ${this.bars(lane, Math.max(-Infinity, ...placed.map(({ mark, x }) => (mark.kind === 'late' ? x : -Infinity))))}
          ${drawMarks(lane, placed)}
          ${selected && svg`<circle class="ring" cx=${selected.x} cy=${selected.y} r=${selected.y === middle ? 11 : 7} />`}
          ${this.isDragging ? svg`<rect class="brush" x=${Math.min(from, to)} y="-2" width=${Math.abs(to - from)} height=${laneHeight + 4} />` : nothing}
        </svg>
      </div>
      <div class="standing">${laneStatus(lane, now)}</div>
    </li>`;
  }

  /** The wait for a decision, the time with access, what is left of it, and the way to the last late attempt. */
  private bars(lane: Lane, lastLate: number) {
    const { now } = this.picture;
    // Outside the span there are no marks, and a bar there would look idle.
    const at = (time: string | undefined, otherwise: number) =>
      this.xOf(Math.max(this.span.from, Math.min(time ? Date.parse(time) : otherwise, this.span.to)));
    const end = at(lane.ended_at, spanOf(lane, now).to);
    const start = at(lane.approved_at ?? lane.ended_at, spanOf(lane, now).to);
    const dotted = (style: string, from: number, to: number) =>
      to > from ? svg`<path class=${style} d="M${from} ${middle}H${to}" />` : nothing;
    const bar = (style: string, from: number, to: number) =>
      svg`<rect class=${style} x=${from + 0.5} y=${middle - 5.5} width=${Math.max(1, to - from)} height="11" rx="2" />`;
    const { approved_at: approved, ended_at: ended } = lane;
    const hadAccess =
      approved && Date.parse(approved) <= this.span.to && !(ended && Date.parse(ended) < this.span.from);
    return [
      dotted('wait', at(lane.requested_at, now), start),
      dotted('after tone-alarm', end, lastLate),
      lane.state === 'active' && now <= this.span.to
        ? bar('left', end, this.xOf(Date.parse(lane.ends_at ?? '')))
        : nothing,
      hadAccess
        ? bar(isOpen(lane) ? 'bar live' : lane.records_erased ? 'bar erased' : 'bar', start, end)
        : nothing,
    ];
  }

  private get isDragging(): boolean {
    return this.drag !== undefined && Math.abs(this.drag.to - this.drag.from) >= shortestDrag;
  }

  private readonly press = (event: PointerEvent) => {
    if (event.button !== 0) return;
    const { track, x } = pointOf(event);
    track.setPointerCapture(event.pointerId);
    this.drag = { from: x, to: x, span: this.span };
  };

  private readonly move = (event: PointerEvent, lane?: Lane) => {
    const { track, x, y } = pointOf(event);
    if (this.drag) this.drag = { ...this.drag, to: x };
    const under = lane && !this.drag ? nearest(place(lane, this.xOf), x, y) : undefined;
    track.title = lane && under ? describeMark(under.mark, lane) : 'Drag to pick a time range';
    track.classList.toggle('pointing', under !== undefined);
  };

  private readonly release = (event: PointerEvent, lane?: Lane) => {
    if (!this.drag) return;
    const { x, y } = pointOf(event);
    const under = lane && nearest(place(lane, this.xOf), x, y);
    if (this.isDragging) this.picture.pickSpan(this.dragged(this.drag));
    else if (under) this.picture.pickRecord(under.mark.first);
  };

  private readonly drop = () => (this.drag = undefined);
}

function pointOf(event: PointerEvent) {
  const track = event.currentTarget as HTMLElement;
  const { left, top, width } = track.getBoundingClientRect();
  return { track, x: Math.max(0, Math.min(event.clientX - left, width)), y: event.clientY - top };
}

function laneStatus(lane: Lane, now: number) {
  const {
    state,
    ends_at = '',
    proved,
    attempts_after_end: late,
    may_still_run: running,
    records_erased: erased,
  } = lane;
  if (state === 'pending') return html`<span>Waiting</span>`;
  if (state === 'denied') return html`<span>Denied</span>`;
  const quiet = (text: string) => html`<span class="quiet">${text}</span>`;
  if (state === 'active') return html`<span>Live</span>${quiet(`${formatTimeLeft(ends_at, now)} left`)}`;
  const alarms = [
    proved === false && 'End not proved',
    running && `${number(running)} may still run`,
    late > 0 && `${number(late)} after the end`,
  ].flatMap((text) =>
    text ? html`<span class="alarm"><span class="tone-alarm">${icon('warning')}</span>${text}</span>` : [],
  );
  const note = erased ? `${counted(erased, 'record')} erased` : proved && alarms.length === 0 && 'End proved';
  return html`<span>${endName(lane.end_source)}</span>${alarms}${note ? quiet(note) : nothing}`;
}

customElements.define('curfew-lanes', Lanes);

/** Only a few lanes fit without scrolling, so one in which nothing happened goes last. */
const isIdle = ({ marks, proved }: Lane) =>
  proved !== false && !marks.some(({ kind }) => kind === 'call' || kind === 'late');

/** The lanes over the query's period. Where that is open, over the latest stretch of work. */
export function pictureSection(feed: Feed, view: View, picks: Omit<Picture, 'lanes' | 'span' | 'now'>) {
  const { since, until } = view.query.period;
  const now = Date.now();
  const lanes = feed.hasEveryLane ? view.lanes : latestOf(view.lanes, now);
  if (lanes.length === 0 && since === undefined) return nothing;
  const around = spanAround(lanes, now);
  const from = since ?? around.from;
  const picture: Picture = {
    ...picks,
    lanes: lanes.toSorted(
      (a, b) => Number(isIdle(a)) - Number(isIdle(b)) || b.requested_at.localeCompare(a.requested_at),
    ),
    span: { from, to: Math.max(from + 1, until ?? (since === undefined ? around.to : now)) },
    now,
  };
  const isPart = lanes.length < view.grants;
  const toggle = () => {
    feed.hasEveryLane = !feed.hasEveryLane;
    feed.refresh();
  };
  const canToggle = since === undefined && (isPart || feed.hasEveryLane);
  return html`<section class="picture" aria-label="Grants over time">
    <curfew-lanes .picture=${picture}></curfew-lanes>
    <footer>
      ${legend}
      <span class="quiet">
        ${isPart ? `${lanes.length} of ` : nothing}${view.grants > 0 ? counted(view.grants, 'grant') : 'No grant in this range'}
      </span>
      ${canToggle ? link(feed.hasEveryLane ? 'Show Fewer' : 'Show More', toggle) : nothing}
    </footer>
  </section>`;
}
