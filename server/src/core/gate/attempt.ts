import type { Grant } from '../grants/grant';
import { scopeOf } from '../grants/scope';
import { formatDuration, parseDuration } from '../../words/time';
import { type CurfewError, invalid, isCurfewError } from '../../protocol/errors';
import { limits } from '../../protocol/limits';
import type { HttpCall, SshCall } from '../../protocol/methods/calls';
import type { ChannelName, Target } from '../../protocol/target';
import { type ParsedCall, parseCall, parseHttpCall, parseSshCall } from '../rules';
import type { Registry } from '../targets/registry';

/** A call as it arrives. */
export interface Submission {
  grant: string;
  channel: ChannelName;
  timeout?: string;
  parse(targets: Target[]): ParsedCall;
}

/** A submission after its one parse. What is wrong with it waits its turn among the gate's checks. */
export type Attempt =
  { call: ParsedCall; timeoutMs: number; error?: never } | { call?: never; error: CurfewError };

export function attemptOf(submission: Submission, grant: Grant | undefined, registry: Registry): Attempt {
  try {
    const granted = grant ? scopeOf(grant.terms, registry).catalog.targets() : [];
    return { timeoutMs: timeoutOf(submission.timeout), call: parseAmong(submission, granted, registry) };
  } catch (error) {
    if (isCurfewError(error)) return { error };
    throw error;
  }
}

/** A target outside the grant is still named, for the record and for the request that would reach it. */
function parseAmong(submission: Submission, granted: Target[], registry: Registry): ParsedCall {
  try {
    return submission.parse(granted);
  } catch (error) {
    if (!isCurfewError(error) || error.reason !== 'out_of_scope') throw error;
    try {
      return submission.parse(
        registry.targets().filter(({ name }) => !granted.some((target) => target.name === name)),
      );
    } catch {
      throw error;
    }
  }
}

function timeoutOf(text: string | undefined): number {
  const ms = text === undefined ? limits.defaultCallMs : parseDuration(text);
  if (ms > limits.longestCallMs) {
    throw invalid(
      `A call may take ${formatDuration(limits.longestCallMs)} at most.`,
      'Give a shorter timeout.',
    );
  }
  return ms;
}

export function httpParser({ method, url, headers = [], body, body_base64 }: HttpCall): Submission['parse'] {
  return (targets) =>
    parseHttpCall(
      { method, url, headers: headers.map(splitHeader), body: bytesOf(body, body_base64) },
      targets,
    );
}

export function sshParser({ target, command, stdin, stdin_base64 }: SshCall): Submission['parse'] {
  return (targets) => parseSshCall({ target, command, stdin: bytesOf(stdin, stdin_base64) }, targets);
}

/** For a check, which gives a call as `TARGET ACTION`. */
export function checkParser(text: string, headers: string[] = []): Submission['parse'] {
  return (targets) => {
    const call = parseCall(text, targets);
    if (headers.length === 0) return call;
    if (call.channel !== 'http') throw invalid('A command has no headers.', 'Leave them out.');
    const { action } = call;
    return parseHttpCall(
      { ...action, headers: [...action.headers, ...headers.map(splitHeader)] },
      targets.filter(({ name }) => name === call.target),
    );
  };
}

function splitHeader(line: string): [string, string] {
  const colon = line.indexOf(':');
  if (colon < 1) throw invalid('A header has no name or no colon.', "Write each as 'Name: value'.");
  return [line.slice(0, colon), line.slice(colon + 1).trim()];
}

function bytesOf(text: string | undefined, base64: string | undefined): Buffer | undefined {
  if (text !== undefined && base64 !== undefined)
    throw invalid('The input is given twice.', 'Give text or base64, not both.');
  if (base64 !== undefined) return Buffer.from(base64, 'base64');
  return text === undefined ? undefined : Buffer.from(text);
}
