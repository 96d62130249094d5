/** This release. A test keeps it equal to the package's. */
export const version = '1.2.0';

/** Compares two `MAJOR.MINOR.PATCH` versions by number. */
export function isOlder(one: string, other: string): boolean {
  const sortable = (text: string) => text.replace(/\d+/g, (digits) => digits.padStart(10, '0'));
  return sortable(one) < sortable(other);
}
