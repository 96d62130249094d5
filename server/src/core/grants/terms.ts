import { isoTime } from '../../platform/clock';
import { formatDuration, parseDuration, parseTime } from '../../words/time';
import { CurfewError, invalid } from '../../protocol/errors';
import type { GrantRequest } from '../../protocol/grant';
import { noTask } from '../../protocol/grant-file';
import { limits } from '../../protocol/limits';
import { droppedRules } from '../../protocol/narrow';
import type { Mode } from '../../protocol/rule';
import { digestOf } from '../../protocol/signing';
import { matcherVersion, type Terms } from '../../protocol/terms';
import { checkRule, decide, parseCall, parseRule, redact, type Rule, tryParseRule } from '../rules';
import { readGrantFile } from '../documents/grant-file/read';
import { type Registry, targetDigest } from '../targets/registry';

interface Bounds {
  registry: Registry;
  maxGrantMs: number;
  now: number;
}

/**
 * Checks a request and pins what it relies on. Throws a CurfewError that says what to change. What was dropped
 * from the terms that it supersedes stays dropped, unless it asks for that very rule.
 */
export function termsFor(request: GrantRequest, subject: string, bounds: Bounds, superseded?: Terms): Terms {
  const { registry } = bounds;
  const { task, purpose, done_when, owner, max_calls, supersedes, verify = [] } = request;
  if (!task) throw invalid(noTask, 'Give the work item, such as --task INC-482.');
  if (!purpose)
    throw invalid('The request has no purpose.', 'Say in a sentence what the access is for, with --purpose.');
  const rules = rulesOf(request, registry);
  for (const rule of rules) checkRule(rule, registry);
  checkAmount(verify, 'verification actions', 'Name one or two.');
  for (const action of verify) checkVerifiable(action, rules, registry);
  const dropped = superseded ? stillDropped(superseded, rules, registry) : [];
  const names = (pick: (rule: Rule) => string | undefined) => [
    ...new Set([...rules, ...dropped].flatMap((rule) => pick(rule) ?? [])),
  ];
  return {
    task,
    purpose: redact(purpose),
    done_when: done_when && redact(done_when),
    owner,
    subject,
    rules: rules.map(({ text, mode }) => ({ text, mode })),
    matcher: matcherVersion,
    excluded: dropped.map(({ text }) => text),
    requested: rules.map(({ text }) => text),
    verify,
    ...lengthOf(request, bounds),
    max_calls,
    rate_per_min: request.rate === undefined ? undefined : parseRate(request.rate),
    supersedes,
    targets: names((rule) => rule.target).map((name) => ({
      name,
      digest: targetDigest(registry.requireTarget(name)),
    })),
    presets: names((rule) => rule.pattern.preset?.name).map((name) => ({
      name,
      digest: digestOf(registry.preset(name)),
    })),
  };
}

/** A rule whose preset has since gone matches nothing, and is left out. */
function stillDropped(superseded: Terms, rules: Rule[], registry: Registry): Rule[] {
  return droppedRules(superseded)
    .filter((text) => rules.some(({ target }) => text.startsWith(`${target} `)))
    .filter((text) => !rules.some((rule) => rule.text === text))
    .flatMap((text) => tryParseRule({ text, mode: 'ask' }, registry) ?? []);
}

/** Fills a request in from its grant file. What the request itself says wins, and its rules add to the file's. */
export function withFile({ file, ...given }: GrantRequest, registry: Registry, now: number): GrantRequest {
  if (file === undefined) return given;
  const { duration, ends_at, ...read } = readGrantFile(file, registry, now);
  const length = (given.duration ?? given.ends_at) === undefined ? { duration, ends_at } : {};
  const both = (list: 'allow' | 'ask' | 'verify') => [...read[list], ...(given[list] ?? [])];
  return { ...read, ...length, ...given, allow: both('allow'), ask: both('ask'), verify: both('verify') };
}

/** The request that would give these terms again. */
export function requestOf(terms: Terms) {
  const { task, purpose, done_when, owner, verify, max_calls, rate_per_min } = terms;
  const rate = rate_per_min === undefined ? undefined : `${rate_per_min}/min`;
  const duration = formatDuration(terms.duration_ms);
  return {
    task,
    purpose,
    done_when,
    owner,
    duration,
    ...textsByMode(terms.rules),
    verify,
    max_calls,
    rate,
  };
}

/** Rules as a request lists them. */
export function textsByMode(rules: Terms['rules']) {
  const texts = (mode: string) => rules.filter((rule) => rule.mode === mode).map(({ text }) => text);
  return { allow: texts('allow'), ask: texts('ask') };
}

/** Parses a list of rules, for a grant or a role. */
export function rulesOf(
  { allow = [], ask = [] }: Pick<GrantRequest, 'allow' | 'ask'>,
  registry: Registry,
): Rule[] {
  const texts = [...allow, ...ask];
  if (texts.length === 0) throw invalid('There are no rules.', "Add one, such as --allow 'ops GET /status'.");
  checkAmount(texts, 'rules', 'Use presets or wildcards, or split the work.');
  const parseAs = (mode: Mode) => (text: string) => {
    const rule = parseRule({ text, mode }, registry);
    checkNoSecret(rule.text);
    return rule;
  };
  return [...allow.map(parseAs('allow')), ...ask.map(parseAs('ask'))];
}

/** They are parsed in one piece, while every other client waits. */
export function checkAmount(texts: string[], what: string, hint: string): void {
  if (texts.length > limits.rulesPerGrant)
    throw invalid(`There are more than ${limits.rulesPerGrant} ${what}.`, hint);
  if (texts.reduce((sum, { length }) => sum + length, 0) > limits.ruleBytesPerGrant)
    throw new CurfewError(
      'too_large',
      `The ${what} are over ${limits.ruleBytesPerGrant / 1024} KiB in all.`,
      hint,
    );
}

/** Rules are kept whole for as long as their grant, so they cannot be redacted. */
export function checkNoSecret(text: string): void {
  if (redact(text) !== text) {
    throw invalid(
      `This seems to hold a secret: ${redact(text)}`,
      'Leave it out: Curfew adds the credential itself.',
    );
  }
}

function checkVerifiable(action: string, rules: Rule[], registry: Registry): void {
  checkNoSecret(action);
  const targets = registry.targets().filter(({ name }) => rules.some((rule) => rule.target === name));
  if (decide(rules, parseCall(action, targets, registry.channels), registry).verdict === 'refuse') {
    throw invalid(
      `No rule covers the verification action "${action}".`,
      'Choose one that the grant permits.',
    );
  }
}

export function lengthOf({ duration, ends_at }: GrantRequest, { now, maxGrantMs }: Omit<Bounds, 'registry'>) {
  if (duration === undefined && ends_at === undefined) {
    throw invalid('The request does not say for how long.', 'Give a duration, such as --for 30m.');
  }
  const end = ends_at === undefined ? undefined : parseTime(ends_at);
  const duration_ms = Math.min(
    duration === undefined ? Infinity : parseDuration(duration),
    (end ?? Infinity) - now,
  );
  if (duration_ms <= 0) throw invalid(`${ends_at ?? ''} has passed.`, 'Give a later end, or a duration.');
  if (duration_ms > maxGrantMs) {
    throw invalid(
      `A grant lasts ${formatDuration(maxGrantMs)} at most.`,
      'Ask for less; a person can renew it.',
    );
  }
  return { duration_ms, not_after: end === undefined ? undefined : isoTime(end) };
}

export function parseRate(text: string): number {
  const rate = Number(/^(\d{1,6})\/min$/.exec(text.trim())?.[1]);
  if (!rate)
    throw invalid(
      `${JSON.stringify(text.slice(0, 40))} is not a rate.`,
      'Give calls a minute, such as 30/min.',
    );
  return rate;
}
