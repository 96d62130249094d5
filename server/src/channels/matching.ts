/** Small helpers that the channels' parsers and matchers share. */
import { toInput } from '../core/input';
import type { Input } from '../protocol/action';
import { CurfewError, invalid } from '../protocol/errors';

/** What examples put in a wildcard's place. */
export const fillerFor = (other?: boolean) => (other ? 'sample' : 'probe');

/** For a call to none of the grant's targets. `known` names those of the call's `kind`. */
export function noSuchTarget(message: string, kind: string, known: string[]): CurfewError {
  const hint =
    known.length > 0
      ? `This grant reaches ${known.join(', ')}. For another target, request a new grant.`
      : `This grant has no ${kind} target. Request one that has.`;
  return new CurfewError('out_of_scope', message, hint);
}

const inputs = new WeakMap<object, Input | undefined>();

/**
 * A call's input, from whichever of its parameters has it. It is decoded and hashed once for each `params`,
 * though a call that names no grant is parsed among each grant's targets.
 */
export function givenInput(
  params: object,
  text?: string,
  base64?: string,
  upload?: Input,
): Input | undefined {
  if ([text, base64, upload].filter((given) => given !== undefined).length > 1)
    throw invalid('The input is given twice.', 'Give text, base64 or an upload, and only one.');
  const given = text ?? base64;
  if (given === undefined) return upload;
  if (!inputs.has(params))
    inputs.set(params, toInput(Buffer.from(given, text === undefined ? 'base64' : 'utf8')));
  return inputs.get(params);
}

const mostIdentifiers = 32;
const longestIdentifier = 200;

/** Those of the values that the ledger may index. */
export function searchable(values: string[]): string[] {
  const fit = values.filter((value) => value !== '' && value.length <= longestIdentifier);
  return [...new Set(fit)].slice(0, mostIdentifiers);
}

/** The first of the candidates with the highest score, if that is above zero. */
export function closest<T>(candidates: T[], score: (candidate: T) => number): T | undefined {
  const scores = candidates.map(score);
  const best = scores.reduce((a, b) => Math.max(a, b), 0);
  return best > 0 ? candidates[scores.indexOf(best)] : undefined;
}

export function sharedStart(a: readonly unknown[], b: readonly unknown[]): number {
  const index = a.findIndex((item, at) => item !== b[at]);
  return index < 0 ? a.length : index;
}
