import type { Inspection } from '../../core/documents/grant-file/read';
import type { FileEntry, FileProblem } from '../../core/documents/grant-file/source';
import { checkAmount, checkNoSecret, lengthOf, parseRate } from '../../core/grants/terms';

/** What the store asks of any request, beside its catalog. */
export interface RequestPolicy {
  now: number;
  maxGrantMs: number;
  /** The store's person, if they have no credential for this target. */
  lacksCredential: (target: string) => string | undefined;
}

/**
 * The file's own problems, and whatever else `termsFor` would refuse it for, by the same checks. A request from
 * a terminal can make up for some of those with flags, but "Grant this…" adds only a task. Call it once for an inspection.
 */
export function objectionsTo({ source, file, rules }: Inspection, policy: RequestPolicy): FileProblem[] {
  const first = (key: 'duration' | 'ends_at' | 'rate') => source.list(key)[0];

  if (!file.purpose && !source.hasError('purpose')) {
    const hint = 'Add purpose: and say in a sentence what the access is for.';
    source.error(source.placeOf('purpose'), 'The file has no purpose.', hint);
  }

  const end = first('ends_at') ?? first('duration');
  if (!source.hasError('duration', 'ends_at', 'created_at')) {
    if (end) source.attempt(end, () => lengthOf(file, policy));
    else
      source.error(source.placeOf('duration'), 'The file does not say for how long.', 'Add duration: 30m.');
  }
  if (file.rate) source.attempt(first('rate'), () => parseRate(file.rate ?? ''));

  const ruleEntries = rules.map(({ rule, span }) => ({ text: rule.text, span }));
  for (const entry of [...ruleEntries, ...source.list('verification_action')])
    source.attempt(entry, checkNoSecret);
  const checkAll = (last: FileEntry | undefined, texts: string[], what: string) =>
    source.attempt(last, () => checkAmount(texts, what, 'List fewer targets, or split the file.'));
  checkAll(ruleEntries.at(-1), [...file.allow, ...file.ask], 'rules');
  checkAll(source.list('verification_action').at(-1), file.verify, 'verification actions');

  // Only a warning, since the grant may be for an agent that acts for someone else.
  for (const [target, span] of new Map(rules.toReversed().map(({ rule, span }) => [rule.target, span]))) {
    const person = policy.lacksCredential(target);
    if (person)
      source.warn(span, `${person} has no credential for ${target}, so their agents are refused this.`);
  }
  return source.problems;
}
