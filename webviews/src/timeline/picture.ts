import './lanes';
import { html, nothing } from 'lit';
import type { Summary } from '../../../server/src/features/timeline/protocol/page';
import type { Feed } from './feed';
import type { Picture } from './lanes';
import { legend } from './marks';
import { link } from './parts';
import { latestOf, spanAround } from './span';
import { counted } from './words';

/** The lanes over the query's period, or with none over the latest stretch of work. */
export function pictureSection(feed: Feed, summary: Summary, picks: Omit<Picture, 'lanes' | 'span' | 'now'>) {
  const { period } = feed.query;
  const now = Date.now();
  const lanes = feed.hasEveryLane ? summary.lanes : latestOf(summary.lanes, now);
  if (lanes.length === 0 && !period) return nothing;
  const picture: Picture = {
    ...picks,
    lanes: lanes.toSorted((a, b) => b.requested_at.localeCompare(a.requested_at)),
    span: period ? { from: period.since, to: period.until ?? now } : spanAround(lanes, now),
    now,
  };
  const isPart = lanes.length < summary.grants;
  const toggle = () => {
    feed.hasEveryLane = !feed.hasEveryLane;
    feed.refresh();
  };
  const canToggle = !period && (isPart || feed.hasEveryLane);
  return html`<section class="picture" aria-label="Grants over time">
    <curfew-lanes .picture=${picture}></curfew-lanes>
    <footer>
      ${legend}
      <span class="quiet">
        ${isPart ? `${lanes.length} of ${counted(summary.grants, 'grant')}` : nothing}
        ${lanes.length === 0 ? 'No grant in this range' : nothing}
      </span>
      ${canToggle ? link(feed.hasEveryLane ? 'Show Fewer' : 'Show More', toggle) : nothing}
    </footer>
  </section>`;
}
