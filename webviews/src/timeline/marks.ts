/** How each kind of mark is drawn. They differ in shape and height as well as colour. */
import { html, svg } from 'lit';
import type { Lane, LaneMark, LaneMarkKind } from '../../../server/src/features/timeline/protocol/methods';
import { between, moment } from './time';
import { number, type Tone } from './words';

export const laneHeight = 40;
export const middle = laneHeight / 2;

interface MarkShape {
  name: string;
  tone: Tone;
  /** Above or below the middle of the lane. */
  rise: number;
  /** Relative to the mark's centre. */
  stroke?: string;
  fill?: string;
  /** Drawn over the fill, in the page's own colour. */
  cutOut?: string;
}

const disc = 'm-7 0a7 7 0 1 0 14 0a7 7 0 1 0-14 0z';

/** In the order of drawing. */
const shapes: Record<LaneMarkKind, MarkShape> = {
  call: { name: 'Call', tone: 'call', rise: 0, fill: 'm-1-5h2v10h-2z' },
  write: { name: 'Write', tone: 'write', rise: 0, fill: 'm-2.5-8h5v16h-5z' },
  failure: { name: 'Failed', tone: 'warning', rise: 12, stroke: 'm-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0' },
  refusal: { name: 'Refused', tone: 'warning', rise: 12, stroke: 'm-3-3l6 6m0-6l-6 6' },
  approval: { name: 'Approved', tone: 'approval', rise: -12, fill: 'm0-4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z' },
  end: { name: 'End', tone: 'quiet', rise: 0, fill: 'm-1-9h2v18h-2z' },
  proof: { name: 'Proof', tone: 'good', rise: 0, fill: disc, cutOut: 'm-3.5 0l2.5 2.5l4.5-5' },
  late: {
    name: 'Attempt after the end',
    tone: 'alarm',
    rise: 0,
    fill: 'm0-8l8.5 15h-17z',
    cutOut: 'm0-3v5m0 1.5v1.6',
  },
};
const failedProof: MarkShape = {
  name: 'End not proved',
  tone: 'alarm',
  rise: 0,
  fill: disc,
  cutOut: 'm-3-3l6 6m0-6l-6 6',
};

const kinds = Object.keys(shapes) as LaneMarkKind[];
const shapeOf = (kind: LaneMarkKind, { proved }: Lane) =>
  kind === 'proof' && !proved ? failedProof : shapes[kind];

/** A proof follows its end within milliseconds, and so may an attempt. Each keeps this many pixels from the end. */
const clearance: Partial<Record<LaneMarkKind, number>> = { proof: 12, late: 31 };

interface Placed {
  mark: LaneMark;
  x: number;
  /** Where the last of its records lies. */
  right: number;
  y: number;
}

export function place(lane: Lane, xOf: (time: number) => number): Placed[] {
  const ended = lane.ended_at === undefined ? -Infinity : xOf(Date.parse(lane.ended_at));
  return lane.marks.map((mark) => {
    const gap = clearance[mark.kind];
    // An end may be written long after it came, as when the machine slept.
    const at = (time: number) =>
      mark.kind === 'end' ? ended : Math.max(xOf(time), gap === undefined ? -Infinity : ended + gap);
    return { mark, x: at(mark.from), right: at(mark.to), y: middle + shapes[mark.kind].rise };
  });
}

/** One path for all the marks of a kind, which keeps a busy picture quick. */
export function drawMarks(lane: Lane, placed: Placed[]) {
  return kinds.map((kind) => {
    const own = placed.filter(({ mark }) => mark.kind === kind);
    const points = own.flatMap(({ x, right, y }) => [...new Set([x, right])].map((at) => `M${at} ${y}`));
    return own.length > 0 ? draw(kind, shapeOf(kind, lane), [...new Set(points)]) : undefined;
  });
}

function draw(kind: LaneMarkKind, { tone, fill, stroke, cutOut }: MarkShape, points: string[]) {
  const path = (style: string, shape?: string) =>
    shape && svg`<path class=${style} d=${points.map((point) => point + shape).join('')} />`;
  return svg`<g class="tone-${tone}" data-mark=${kind}>
    ${path('fill', fill)}${path('stroke', stroke)}${path('cut-out', cutOut)}
  </g>`;
}

export function nearest(placed: Placed[], x: number, y: number): Placed | undefined {
  const distance = (to: Placed) => Math.hypot(Math.max(to.x - x, x - to.right, 0), (to.y - y) / 1.5);
  return placed.filter((each) => distance(each) <= 8).sort((a, b) => distance(a) - distance(b))[0];
}

export function describeMark({ kind, count, from, to }: LaneMark, lane: Lane): string {
  const { name } = shapeOf(kind, lane);
  return count === 1 ? `${name} · ${moment(from)}` : `${name} × ${number(count)} · ${between(from, to)}`;
}

/** The marks as a screen reader hears them. */
export function describeMarks(lane: Lane): string {
  const total = (kind: LaneMarkKind) =>
    lane.marks.reduce((sum, mark) => sum + (mark.kind === kind ? mark.count : 0), 0);
  const present = kinds.filter((kind) => total(kind) > 0);
  return present.map((kind) => `${shapeOf(kind, lane).name}: ${total(kind)}`).join(', ') || 'Nothing yet';
}

export const legend = html`<ul class="legend quiet" aria-hidden="true">
  ${kinds.map((kind) => html`<li><svg width="18" height="18">${draw(kind, shapes[kind], ['M9 9'])}</svg>${shapes[kind].name}</li>`)}
</ul>`;
