/** From a submission to a call: finds its grant, and reads it among that grant's targets. Pure. */
import { newId } from '../../platform/ids';
import { formatDuration, parseDuration } from '../../words/time';
import { invalid, isCurfewError, orNothing } from '../../protocol/errors';
import { limits } from '../../protocol/limits';
import type { Target } from '../../protocol/target';
import type { Grant } from '../grants/grant';
import { type Refusal, refusalOf } from '../grants/refusals';
import { scopeOf } from '../grants/scope';
import type { Caller } from '../identity/caller';
import type { ParsedCall } from '../rules';
import type { State } from '../state';
import { type Call, isRefusal, type Submission } from './call';
import { chooseGrant, refuseWithoutGrant } from './choose-grant';

const unknownGrant: Refusal = {
  reason: 'grant_unknown',
  hint: 'There is no such grant. Request access first.',
};

/** `named` is the grant that the submission names, if it names one that exists. */
export function callOf(state: State, caller: Caller, submission: Submission, named: Grant | undefined): Call {
  const { grant: id, timeout, parse, ...arrival } = submission;
  const call = { id: newId('c'), caller, given: { grant: id, timeout }, ...arrival };
  const read = reader(state, parse);
  const choice =
    id === undefined
      ? chooseGrant(state, caller, (grant) => orNothing(() => read(grant)))
      : (named ?? state.succession.refusal(id) ?? unknownGrant);
  const [grant, refusal] = choice && isRefusal(choice) ? [undefined, choice] : [choice, undefined];
  try {
    const timeoutMs = timeoutOf(timeout);
    const parsed = read(grant);
    if (grant) return { ...call, grant, parsed, timeoutMs };
    return { ...call, parsed, flaw: refusal ?? refuseWithoutGrant(state, caller, parsed) };
  } catch (error) {
    if (!isCurfewError(error)) throw error;
    return { ...call, grant, flaw: refusal ?? refusalOf(error) };
  }
}

/** Reads the call among a grant's targets, once for each set of targets. */
function reader({ registry }: State, parse: Submission['parse']): (grant: Grant | undefined) => ParsedCall {
  const known: { targets: Target[]; parsed: ParsedCall }[] = [];
  return (grant) => {
    const targets = grant ? scopeOf(grant.terms, registry).catalog.targets() : registry.targets();
    const same = known.find(
      (other) =>
        other.targets.length === targets.length && other.targets.every((one) => targets.includes(one)),
    );
    if (same) return same.parsed;
    const parsed = grant ? parseAmong(parse, targets, registry) : parse(targets);
    known.push({ targets, parsed });
    return parsed;
  };
}

/** A target outside the grant is still named, for the record and for the request that would reach it. */
function parseAmong(parse: Submission['parse'], granted: Target[], registry: State['registry']): ParsedCall {
  try {
    return parse(granted);
  } catch (error) {
    if (!isCurfewError(error) || error.reason !== 'out_of_scope') throw error;
    const others = registry.targets().filter(({ name }) => !granted.some((target) => target.name === name));
    const parsed = orNothing(() => parse(others));
    if (!parsed) throw error;
    return parsed;
  }
}

function timeoutOf(text: string | undefined): number {
  const ms = text === undefined ? limits.defaultCallMs : parseDuration(text);
  if (ms > limits.longestCallMs)
    throw invalid(
      `A call may take ${formatDuration(limits.longestCallMs)} at most.`,
      'Give a shorter timeout.',
    );
  return ms;
}
