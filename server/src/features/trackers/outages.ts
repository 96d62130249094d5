import type { Grant } from '../../core/grants/grant';
import { eventOf, type Recorder } from '../../core/recorder';
import type { TrackerItem } from '../../protocol/grant';
import { erasedBy, type Entry, type Projection } from '../../store/ledger';
import { MapProjection } from '../../core/map-projection';
import { sameItem } from './links';
import type { LinkStatus } from './protocol/schema';

/** Records when an active grant's tracker stops answering for its item, and when it answers again. */
export class Outages extends MapProjection implements Projection {
  readonly name = 'tracker-outages/2';
  readonly takes = ['tracker_outage_began', 'tracker_outage_ended', 'grant_ended'] as const;
  readonly forgetsErased = true;
  /** By grant. The end of a grant also ends its outages. */
  private readonly ongoing = this.savedMap<(TrackerItem & { seq: number })[]>();
  /** Grants with a record on its way to the ledger. */
  private readonly writing = new Set<string>();

  /** Records one difference between `statuses` and the ledger, if there is any, and then calls `written`. */
  update(grant: Grant, statuses: LinkStatus[], recorder: Recorder, written: () => void): void {
    if (this.writing.has(grant.id)) return;
    const change = this.changeOf(grant.id, statuses);
    if (!change) return;
    this.writing.add(grant.id);
    void recorder.recordEventually(
      { ...change, grant: grant.id, task: grant.terms.task },
      {
        written: () => {
          this.writing.delete(grant.id);
          written();
        },
      },
    );
  }

  apply(entry: Entry): void {
    const gone = erasedBy(entry, 'grant');
    if (gone) for (const grant of this.ongoing.keys()) this.drop(grant, ({ seq }) => gone(seq));
    const event = eventOf(entry, this.takes);
    if (event.kind === 'tracker_outage_began') {
      const { grant, tracker, key } = event;
      this.ongoing.set(grant, [...(this.ongoing.get(grant) ?? []), { tracker, key, seq: entry.seq }]);
    } else if (event.kind === 'tracker_outage_ended') {
      this.drop(event.grant, (link) => sameItem(link, event));
    } else if (event.kind === 'grant_ended') {
      this.ongoing.delete(event.grant);
    }
  }

  private changeOf(grant: string, statuses: LinkStatus[]) {
    const ongoing = this.ongoing.get(grant) ?? [];
    for (const { tracker, key, problem } of statuses) {
      if (problem && !ongoing.some((link) => sameItem(link, { tracker, key })))
        return { kind: 'tracker_outage_began', tracker, key, problem } as const;
    }
    // After a start, an outage goes on until the tracker has answered.
    const failing = statuses.filter(({ state, problem }) => problem !== undefined || state === 'checking');
    const over = ongoing.find((link) => !failing.some((status) => sameItem(status, link)));
    return over && ({ kind: 'tracker_outage_ended', tracker: over.tracker, key: over.key } as const);
  }

  private drop(grant: string, goes: (link: TrackerItem & { seq: number }) => boolean): void {
    const kept = this.ongoing.get(grant)?.filter((link) => !goes(link)) ?? [];
    if (kept.length > 0) this.ongoing.set(grant, kept);
    else this.ongoing.delete(grant);
  }
}
