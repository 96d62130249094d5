/** From a submission to a call: finds its grant, and reads it among that grant's targets. Pure. */
import { newId } from '../../platform/ids';
import { formatDuration, parseDuration } from '../../words/time';
import { type CurfewError, invalid, isCurfewError, orNothing } from '../../protocol/errors';
import { limits } from '../../protocol/limits';
import type { Target } from '../../protocol/target';
import type { Grant } from '../grants/grant';
import { type Refusal, refusalOf } from '../grants/refusals';
import { coverageOf, targetsOf } from '../grants/scope';
import type { Caller } from '../identity/caller';
import type { ParsedCall } from '../rules';
import type { State } from '../state';
import { targetDigest } from '../targets/registry';
import { refuseWithoutGrant } from './advice';
import { type Call, isRefusal, type Submission } from './call';
import { checkStops } from './checks';
import { chooseGrant } from './choose-grant';

const unknownGrant: Refusal = {
  reason: 'grant_unknown',
  hint: 'There is no such grant. Request access first.',
};

const unknownTarget: Refusal = {
  reason: 'out_of_scope',
  hint: 'The call is for no target that has been set up, so no grant can cover it. An approver can add one with: curfew target add',
};

/** `named` is the grant that the submission names, if it names one that exists. */
export function callOf(state: State, caller: Caller, submission: Submission, named: Grant | undefined): Call {
  const { grant: id, timeout, parse, askOnce, ...arrival } = submission;
  const call = { id: newId('c'), caller, given: { grant: id, timeout }, ...arrival };
  const read = onceForEachSet(parse);
  const choice =
    id === undefined
      ? chooseGrant(state, caller, read, { task: arrival.redirect?.task, askOnce })
      : (named ?? state.succession.refusal(id) ?? unknownGrant);
  const [grant, refusal] = choice && isRefusal(choice) ? [undefined, choice] : [choice, undefined];
  try {
    const timeoutMs = timeoutOf(timeout);
    const parsed = grant ? readUnder(grant, read, state.registry) : read(state.registry.targets());
    if (!grant) {
      const flaw =
        refusal ?? checkStops(state, caller.run.run) ?? refuseWithoutGrant(state, caller, parsed, askOnce);
      return { ...call, parsed, flaw };
    }
    const target = askOnce && !coverageOf(state, grant, parsed) && state.registry.target(parsed.target);
    return {
      grant,
      parsed,
      timeoutMs,
      ...call,
      outside: target ? { targetDigest: targetDigest(target) } : undefined,
    };
  } catch (error) {
    if (!isCurfewError(error)) throw error;
    // A channel's own words for this speak of the grant's targets.
    const isForNoTarget = !grant && error.reason === 'out_of_scope';
    return { ...call, grant, flaw: refusal ?? (isForNoTarget ? unknownTarget : refusalOf(error)) };
  }
}

type Parse = Submission['parse'];

/** A call may be large, and a run may have many grants on the same targets. A failure is remembered too. */
function onceForEachSet(parse: Parse): Parse {
  const known: { targets: Target[]; result: ParsedCall | CurfewError }[] = [];
  return (targets) => {
    let result = known.find(
      (other) =>
        other.targets.length === targets.length && other.targets.every((one) => targets.includes(one)),
    )?.result;
    if (!result) {
      try {
        result = parse(targets);
      } catch (error) {
        if (!isCurfewError(error)) throw error;
        result = error;
      }
      known.push({ targets, result });
    }
    if (isCurfewError(result)) throw result;
    return result;
  };
}

/** A target outside the grant is still named, for the record and for the request that would reach it. */
function readUnder(grant: Grant, parse: Parse, registry: State['registry']): ParsedCall {
  const granted = targetsOf(grant, registry);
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
