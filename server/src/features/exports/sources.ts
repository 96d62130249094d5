/** Which ledgers an export reads, and what it has to say of those that it cannot read whole. */
import { queryOf } from '../../fronts/rpc/handlers/log';
import type { EarlierLedger } from '../../protocol/methods/log';
import type { FrozenLedger, ReadableLedger } from '../../store/ledger';
import { describeGap, describeMatchesIn } from '../../words/ledgers';
import { correctionsIn } from '../retention/corrections';
import type { RetentionState } from '../retention/feature';
import type { ExportContext } from './feature';
import type { ExportGaps, Selection } from './protocol/schema';

/** One ledger, as an export reads it. */
export interface ExportSource {
  ledger: ReadableLedger & { fault?: string | undefined };
  /** With the corrections as that ledger numbers them. */
  retention: RetentionState;
  /** Absent for the current ledger. */
  earlier?: { name: string; frozen: FrozenLedger };
}

export class ExportSources {
  private constructor(
    /** Oldest first. */
    readonly list: ExportSource[],
    private readonly searched: EarlierLedger[],
    private readonly selection: Selection,
    private readonly passedOver: string[] = [],
  ) {}

  /** A selection that names a case, task, grant, run or call is looked for in every ledger, unless it names one. */
  static async of(context: ExportContext, selection: Selection): Promise<ExportSources> {
    const { shown, clock } = context;
    const { grant, call, after, before } = selection;
    const current = { ledger: context.ledger, retention: context.retention };
    // Record numbers are those of one ledger.
    const isNumbered = (after ?? before) !== undefined;
    const beginsInOne = (grant ?? call) !== undefined;
    const name =
      selection.ledger ?? (call !== undefined && !isNumbered ? await shown.ledgerOf({ call }) : undefined);
    // A later ledger may have refused calls that name an old grant, so only its request shows where a grant began.
    const origin = call === undefined ? { grant, kind: ['grant_requested'] } : { call };
    if (name === undefined && (isNumbered || (beginsInOne && (await shown.count(origin)) > 0))) {
      return new ExportSources([current], [], selection);
    }
    const all = await shown.earlier();
    if (name !== undefined) {
      const searched = all.filter((each) => each.name === name);
      return new ExportSources([await earlierSource(context, name)], searched, selection);
    }
    const present = all.filter(({ missing }) => !missing);
    if (beginsInOne || (selection.case ?? selection.task ?? selection.run ?? selection.calls) !== undefined) {
      const earlier = await Promise.all(present.map((each) => earlierSource(context, each.name)));
      return new ExportSources([...earlier, current], all, selection);
    }
    const passedOver = [];
    for (const each of present) {
      const count = await shown.of(each.name).count({ ...queryOf(selection, clock.now()), wholeCalls: true });
      if (count > 0) passedOver.push(describeMatchesIn(each.name, count));
    }
    return new ExportSources([current], [], selection, passedOver);
  }

  /** `matched` are the sources that had any of the records. */
  gaps(matched: ExportSource[]): ExportGaps {
    const gaps: ExportGaps = this.passedOver.length > 0 ? { notes: [...this.passedOver] } : {};
    for (const each of this.searched) {
      const gap = describeGap(each);
      if (gap === undefined) continue;
      const isConcerned =
        (this.selection.ledger ?? this.selection.case) !== undefined ||
        matched.length === 0 ||
        matched.some(({ earlier }) => earlier?.name === each.name);
      (gaps[isConcerned ? 'incomplete' : 'notes'] ??= []).push(gap);
    }
    return gaps;
  }
}

async function earlierSource({ shown, retention }: ExportContext, name: string): Promise<ExportSource> {
  const { records, frozen } = await shown.of(name).view();
  return {
    ledger: records,
    retention: { ...retention, corrections: await correctionsIn(records) },
    earlier: { name, frozen: frozen as FrozenLedger },
  };
}
