/** Reads a call from a request's parameters. */
import type { Submission } from '../core/gate/call';
import { parseCall, parseHttpCall, parseSshCall } from '../core/rules';
import { invalid } from '../protocol/errors';
import type { HttpCall, SshCall } from '../protocol/methods/calls';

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
