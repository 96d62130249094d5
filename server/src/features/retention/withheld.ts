import { emptyState } from '../../core/state';
import type { Clock } from '../../platform/clock';
import { paced } from '../../platform/wait';
import type { Entry, Query } from '../../store/ledger';
import { ErasableClass } from './protocol/schema';
import { type Sources, Survey } from './survey';

const freshMs = 3_600_000;

/**
 * A ledger with a fault, as a restored one has, is never written to. What a pass would erase from it is
 * withheld instead, and looks erased. That can be undone, so the wall clock is taken at its word.
 */
export class Withheld {
  private taken: { at: number; survey: Promise<Survey | undefined> } | undefined;

  constructor(private readonly context: Sources & { clock: Clock; report: (error: unknown) => void }) {}

  async *read(query: Query): AsyncGenerator<Entry> {
    const { ledger } = this.context;
    const survey = await this.survey();
    if (!survey) {
      yield* ledger.read(query);
      return;
    }
    const { offset = 0, limit = Infinity, ...all } = query;
    let place = 0;
    for await (const entry of ledger.read(all)) {
      if (!stillMatches(survey, entry.seq, query)) continue;
      if (place >= offset + limit) return;
      if (place++ >= offset) yield without(survey, entry);
    }
  }

  async count(query: Query): Promise<number> {
    const survey = await this.survey();
    if (!survey) return this.context.ledger.count(query);
    let count = 0;
    for await (const seq of survey.scan(query)) if (stillMatches(survey, seq, query)) count++;
    return count;
  }

  /** Undefined if nothing is withheld. */
  private async survey(): Promise<Survey | undefined> {
    const { ledger, clock } = this.context;
    if (!ledger.fault) return undefined;
    const now = clock.now();
    if (!this.taken || Math.abs(now - this.taken.at) >= freshMs)
      this.taken = { at: now, survey: this.take(now) };
    return this.taken.survey;
  }

  private async take(now: number): Promise<Survey | undefined> {
    const { ledger, books, report } = this.context;
    try {
      const state = await this.grantsAndRuns(now);
      const survey = await Survey.take({ ledger, books, state }, { now, eras: [], live: false });
      return Object.values(survey.fates).some(({ counts }) => counts.erased > 0) ? survey : undefined;
    } catch (error) {
      // Damage stops a survey. It must not keep an investigator from the records that can still be read.
      report(error);
      return undefined;
    }
  }

  /** The broker's own projections were not told of a restored ledger's grants. They matter only if some are old. */
  private async grantsAndRuns(now: number): Promise<Sources['state']> {
    const { ledger, books } = this.context;
    const state = emptyState(this.context.state.registry.channels);
    const until = now - books.policy.periodMs('grant') + 1;
    if ((await ledger.count({ holding: 'grant', until })) === 0) return state;
    for await (const entry of paced(ledger.read({}))) {
      state.grantIndex.apply(entry);
      state.runs.apply(entry);
    }
    return state;
  }
}

function without({ fates }: Survey, entry: Entry): Entry {
  const gone = ErasableClass.options.filter((name) => fates[name].goes(entry.seq));
  const parts = gone.map((name) => [name === entry.class ? 'event' : name, undefined] as const);
  return { ...entry, ...Object.fromEntries(parts), erased: [...entry.erased, ...gone] };
}

/** That a search finds a record would itself show what it held. */
function stillMatches({ fates }: Survey, seq: number, query: Query): boolean {
  const { since, until, after, before, newestFirst, offset, limit, ...terms } = query;
  if (terms.identifier !== undefined && fates.protected.goes(seq)) return false;
  if (Object.values<unknown>(terms).every((value) => value === undefined)) return true;
  return !(fates.action.goes(seq) || fates.denial.goes(seq) || fates.grant.goes(seq));
}
