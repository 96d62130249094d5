/** A short way to write long lists. Commas part the entries, and spaces the spellings of one: `-a --all, -q`. */
import type { PresetValue } from '../../../../protocol/preset';

export function listed(entries: string): string[] {
  return entries.split(',').map((entry) => entry.trim().replace(/\s+/g, ' '));
}

/** Options that take the same kind of value. */
export function taking(value: PresetValue, entries: string): Record<string, PresetValue> {
  return Object.fromEntries(listed(entries).map((entry) => [entry, value]));
}

export const words = (text: string) => text.trim().split(/\s+/);

/** Any absolute path, for a program that only says which mount or process it belongs to. */
export const anyPath = '/*';

export const numbers = { list: ['<number>'] };
export const names = { list: ['<name>'] };
