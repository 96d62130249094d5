/** What is said of damaged and earlier ledgers, in the terminal, the editor and exports. */
import type { EarlierLedger, LedgerDamage } from '../protocol/methods/log';
import { plural } from './text';

const rangesNamed = 5;

/** Such as "Records 12 and 40 to 44 cannot be read." */
export function describeUnreadable({ unreadable }: LedgerDamage): string | undefined {
  const named = unreadable
    .slice(0, rangesNamed)
    .map(([first, last]) => (first === last ? `${first}` : `${first} to ${last}`));
  if (unreadable.length > rangesNamed) named.push('others');
  const count = unreadable.reduce((sum, [first, last]) => sum + last - first + 1, 0);
  if (count === 0) return undefined;
  return `${count === 1 ? 'Record' : 'Records'} ${new Intl.ListFormat('en').format(named)} cannot be read.`;
}

/** A ledger that was restored or rolled back has a fault, though each of its records can be read. */
export function describeDamage(ledger: string, damage: LedgerDamage): string {
  const unreadable = describeUnreadable(damage);
  return `${ledger} ${unreadable ? `is damaged. ${unreadable}` : `has a fault. ${damage.message}`}`;
}

/** Why an earlier ledger may lack records. Undefined if nothing suggests that it does. */
export function describeGap({ name, missing, damage }: EarlierLedger): string | undefined {
  if (missing)
    return `The earlier ledger ${name} is no longer in the store, so none of its records can be read.`;
  return damage && describeDamage(`The earlier ledger ${name}`, damage);
}

export function describeMatchesIn(name: string, count: number): string {
  return `The earlier ledger ${name} has ${plural(count, 'matching record')}, not included here.`;
}
