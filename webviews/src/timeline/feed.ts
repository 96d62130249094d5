import { timelineLimits } from '../../../server/src/features/timeline/protocol/limits';
import type { Lane } from '../../../server/src/features/timeline/protocol/methods';
import type { BrokerReader, ShownRows } from '../../../server/src/features/timeline/protocol/page';
import { messageOf } from '../../../server/src/protocol/errors';
import { distinctTasks } from '../../../server/src/words/grant';
import { filterOf, Finder, type Found, longestId, sharedFilter } from './finder';
import type { Query } from './query';
import { mostRecords, pageLength } from './record-window';
import type { Revealed } from './revealed';
import { callOf, textOf } from './rows';

/** With fewer rows than this, it looks further back unasked. */
const enoughRows = 100;
const fewLanes = 10;

export interface View extends Found {
  query: Query;
  lanes: Lane[];
  /** The grants that match, drawn or not. */
  grants: number;
  /** It has the newest rows, and more are being read. */
  isEarly: boolean;
}

/**
 * Keeps a view up with the query and the ledger. It has one question out at a time, so fast typing or a busy
 * agent never queues work for the broker. A view stays until a newer one is ready.
 */
export class Feed {
  view?: View;
  problem?: string;
  /** Without it, the picture has the latest few grants. */
  hasEveryLane = false;
  private query?: Query;
  private depth = 0;
  private finder: Finder;
  private isStale = false;
  private isReading = false;

  constructor(
    private readonly broker: BrokerReader,
    private readonly revealed: Revealed,
    private readonly changed: () => void,
    /** How many records are read at first, and at each step further back. */
    private readonly depthStep = 10_000,
  ) {
    this.finder = new Finder(broker, revealed);
  }

  get isBusy(): boolean {
    return !this.problem && (this.view?.query !== this.query || this.view?.isEarly !== false);
  }

  get canGoDeeper(): boolean {
    return this.depth < mostRecords;
  }

  show(query: Query): void {
    this.query = query;
    this.depth = this.depthStep;
    this.hasEveryLane = query.period.since !== undefined;
    this.refresh();
  }

  goDeeper(): void {
    this.depth = Math.min(this.depth + 3 * this.depthStep, mostRecords);
    if (this.view) this.view = { ...this.view, isEarly: true };
    this.changed();
    this.refresh();
  }

  /** Keeps nothing that was read. */
  reset(): void {
    this.finder = new Finder(this.broker, this.revealed);
    this.refresh();
  }

  refresh(): void {
    this.isStale = true;
    void this.read();
  }

  private async read(): Promise<void> {
    if (this.isReading) return;
    this.isReading = true;
    while (this.isStale && this.query) {
      this.isStale = false;
      try {
        this.view = await this.viewOf(this.query);
        this.isStale ||= this.view.isEarly;
        this.problem = undefined;
      } catch (error) {
        this.problem = messageOf(error);
      }
      this.changed();
    }
    this.isReading = false;
  }

  /** A new query shows its first page of records at once. */
  private async viewOf(query: Query): Promise<View> {
    const isNew = query !== this.view?.query;
    const found = await this.finder.find(query, isNew ? pageLength : this.depth);
    const { call, ...filter } = sharedFilter(query);
    const { identifier, outcome, person, agent, case: held } = query.fields;
    // Lanes know nothing of single calls, so a search for some draws the grants that they were made under.
    const isByRows = [call, identifier, outcome, agent, held, query.words[0]].some(Boolean);
    // A refusal has whatever the agent gave as its grant, which redaction may have made too long for an id.
    const ids = found.rows.map(({ lead }) => textOf(lead.grant) ?? '');
    const ofRows = new Set(ids.filter(({ length }) => length > 0 && length <= longestId));
    const { lanes, count } = await this.broker.request('timeline/read', {
      ...filter,
      person,
      grants: isByRows ? [...ofRows].slice(0, timelineLimits.grants) : undefined,
      limit: this.hasEveryLane ? undefined : fewLanes,
    });
    const wantsMore = !isNew && query === this.query && found.rows.length < enoughRows && this.canGoDeeper;
    const isEarly = found.cutAt !== undefined && (isNew || wantsMore);
    if (isEarly && wantsMore) this.depth += this.depthStep;
    return { ...found, query, lanes, grants: count, isEarly };
  }
}

export function shownRows({ query, rows, cutAt }: View): ShownRows {
  const calls = rows.flatMap(({ lead }) => callOf(lead) ?? []);
  return {
    selection: filterOf(query),
    calls,
    others: rows.length - calls.length,
    tasks: distinctTasks(rows.flatMap(({ lead }) => textOf(lead.task) ?? [])),
    isCut: cutAt !== undefined,
  };
}
