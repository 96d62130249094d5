/** What the ledger may keep of a call. */
export interface Facts {
  /** For the long-lived log: method and route template, or program and verb. Never an id or an argument. */
  operation: string;
  /** For the protected part. After the target's name it reads as the same call, less what no rule names. */
  submitted: string;
  /** Values that a search should find the call by. */
  identifiers: string[];
  /** By template name. */
  values?: Record<string, string>;
}

const mostIdentifiers = 32;
const longestIdentifier = 200;

export function searchable(values: string[]): string[] {
  const fit = values.filter((value) => value !== '' && value.length <= longestIdentifier);
  return [...new Set(fit)].slice(0, mostIdentifiers);
}
