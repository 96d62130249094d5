import { invalid } from '../../protocol/errors';
import type { ActionClass, Mark } from '../../protocol/rule';
import type { Target } from '../../protocol/target';
import type { Channel } from '../channel';
import type { Catalog } from './catalog';
import type { CallPart, Pattern, Rule } from './matcher';
import { isCatchAll, parsePattern } from './rule';

/** A mark outlives a change of its target's shell, after which its text is read differently. */
const parsed = new WeakMap<Mark, { channel: Channel; asWritten?: true; pattern: Pattern }>();

/** Throws unless the mark's action is one that the target could be asked for. */
export function patternOfMark(mark: Mark, target: Target, channel: Channel): Pattern {
  const known = parsed.get(mark);
  if (known?.channel === channel && known.asWritten === target.no_posix_shell) return known.pattern;
  if (/^\s*(@|\[\w|$)/.test(mark.action)) {
    throw invalid('A mark names a route or a command, with no preset or options.', 'For everything, use **.');
  }
  const pattern = parsePattern(mark.action, target, channel, 'mark');
  parsed.set(mark, { channel, asWritten: target.no_posix_shell, pattern });
  return pattern;
}

/** What a target's marks say of one part of a call. */
export interface MarksOnPart {
  never?: Mark;
  alwaysAsk?: true;
  /** The gravest class of the marks that it matches. Only this may lift a restriction. */
  certainClass?: ActionClass;
  /** The gravest class of the marks that it only resembles. */
  possibleClass?: ActionClass;
}

export function marksOn(part: CallPart, target: Target, channel: Channel): MarksOnPart {
  const found: MarksOnPart = {};
  for (const mark of target.marks) {
    const pattern = patternOfMark(mark, target, channel);
    const isCertain = isCatchAll(pattern) || part.matches(pattern);
    if (!isCertain && (mark.as === 'read' || !part.resembles(pattern))) continue;
    if (mark.as === 'never') found.never ??= mark;
    else if (mark.as === 'always-ask') found.alwaysAsk = true;
    else if (isCertain) found.certainClass = gravest([found.certainClass ?? 'read', mark.as]);
    else found.possibleClass = gravest([found.possibleClass ?? 'read', mark.as]);
  }
  return found;
}

const byGravity: ActionClass[] = ['irreversible', 'unclassed', 'reversible'];

export function gravest(classes: ActionClass[]): ActionClass {
  return byGravity.find((name) => classes.includes(name)) ?? 'read';
}

export function hasNeverMark(target: Target): boolean {
  return target.marks.some((mark) => mark.as === 'never');
}

/**
 * False if the catch-all covers nothing. Beside a `never` mark it covers only calls that Curfew can read. It reads no
 * command for a host with no POSIX shell, and matcher version 1 did not try.
 */
export function admitsCatchAll(target: Target, version: number): boolean {
  return !hasNeverMark(target) || (version > 1 && !target.no_posix_shell);
}

/** Throws if the marks that its target has now leave the rule no use. This is for new requests. */
export function checkRule(rule: Rule, catalog: Catalog): void {
  const target = catalog.target(rule.target);
  if (target && isCatchAll(rule.pattern) && !admitsCatchAll(target, rule.matcher)) {
    throw invalid(
      `${target.name} has never marks and no POSIX shell, so it takes no catch-all.`,
      'Name what is needed in rules.',
    );
  }
}
