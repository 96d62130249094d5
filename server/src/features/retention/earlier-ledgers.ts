/** Describes each earlier ledger from two sides: what its folder holds now, and what its successor recorded of it. */
import { isoTime } from '../../platform/clock';
import type { EarlierLedger, LedgerDamage } from '../../protocol/methods/log';
import type { Entry, FrozenLedger, FrozenLedgers, Records } from '../../store/ledger';
import { parseCheckpoint } from '../../verify/checkpoint';

/** The members of a `succession` event. The first release wrote no `previous_size`. */
interface Succession {
  kept_as: string;
  by?: string;
  reason?: string;
  fault?: string;
  previous_origin?: string;
  previous_size?: number;
  last_good_size: number;
}

/** Oldest first. */
export async function earlierLedgers(
  folders: FrozenLedgers,
  current: Pick<Records, 'read'>,
): Promise<EarlierLedger[]> {
  const opened = new Map<string, FrozenLedger>();
  for (const name of await folders.earlier()) opened.set(name, await folders.open(name));
  const records: Pick<Entry, 'time' | 'event'>[] = [...opened.values()].flatMap(
    (each) => each.succession ?? [],
  );
  for await (const entry of current.read({ kind: ['succession'] })) records.push(entry);
  const successions = new Map(
    records.map(({ time, event }) => [
      String(event?.kept_as),
      { ...(event as unknown as Succession), at: time },
    ]),
  );

  return [...new Set([...opened.keys(), ...successions.keys()])].sort().map((name) => {
    const [ledger, succession] = [opened.get(name), successions.get(name)];
    const left = succession && {
      at: succession.at,
      by: succession.by,
      reason: succession.reason,
      fault: succession.fault,
    };
    if (!ledger) return { name, records: 0, missing: true, left };
    const { count, earliest, latest } = ledger.extent;
    const times = count > 0 && { first_time: isoTime(earliest), last_time: isoTime(latest) };
    const damage = succession ? damageOf(ledger, succession) : ledger.damage;
    return { name, records: count, ...times, damage, left };
  });
}

/** A folder that has lost its last records, or was swapped for another, still verifies. Only its successor shows that. */
function damageOf(ledger: FrozenLedger, succession: Succession): LedgerDamage | undefined {
  const { damage, origin, size } = ledger;
  const { previous_origin = origin, previous_size = succession.last_good_size, fault } = succession;
  const proved = parseCheckpoint(ledger.checkpoints().at(-1) ?? '')?.size ?? 0;
  const unreadable = damage?.unreadable ?? [];
  if (origin && origin !== previous_origin)
    return { message: 'Its folder holds another ledger’s records.', unreadable, proved };

  const isCut = size < previous_size;
  const message = damage?.message ?? fault ?? (isCut ? `Record ${size} is missing.` : undefined);
  if (message === undefined) return undefined;
  if (!isCut) return { message, unreadable, proved };
  const within = unreadable.filter(([first]) => first < size);
  const last = Math.max(previous_size - 1, unreadable.at(-1)?.[1] ?? 0);
  return { message, unreadable: [...within, [size, last]], proved };
}
