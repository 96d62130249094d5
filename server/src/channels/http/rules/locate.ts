import { oncePer } from '../../../core/rules/lookup';
import { type CurfewError, invalid } from '../../../protocol/errors';
import type { Target } from '../../../protocol/target';
import { noSuchTarget } from '../../matching';
import { canonical, segmentsOf, splitQuery, toWire } from './url';
import type { HttpEndpoint } from '../schema';

export interface Location {
  target: string;
  origin: string;
  /** With the base path. */
  wirePath: string;
  /** Without it. The base itself is `/`. */
  path: string;
  query: string | undefined;
}

type HttpTarget = Target & { endpoint: HttpEndpoint };

export const isHttp = (target: Target): target is HttpTarget => target.endpoint.channel === 'http';

/** Finds the target of a full URL, of `TARGET/path` or `TARGET:/path`, or of a bare path if there is just one. */
export function locate(url: string, targets: Target[]): Location {
  const [address = ''] = url.trim().split('#', 1);
  const full = /^([a-z][a-z\d+.-]*:\/\/[^/?]*)(.*)$/is.exec(address);
  const candidates = targets.filter(isHttp);
  if (full) {
    const [, start = '', rest = ''] = full;
    // Nearly every call spells it as its target does, and then it needs no parsing.
    const isKnown = candidates.some(({ endpoint }) => endpoint.origin === start);
    return byOrigin(isKnown ? start : originOf(start), rest, candidates);
  }

  const [, name = '', rest = ''] = /^([^/?:]*):?(.*)$/s.exec(address) ?? [];
  const named = name === '' ? candidates : candidates.filter((target) => target.name === name);
  const [target] = named;
  if (address === '' || named.length > 1 || /^[^/?]/.test(rest)) {
    throw invalid('That is not a URL.', 'Give a full URL, or TARGET/path.');
  }
  if (!target) throw noTarget(candidates);
  const [path, query] = splitQuery(toWire(rest));
  const { origin, base_path } = target.endpoint;
  return { target: target.name, origin, wirePath: base_path + path || '/', path: path || '/', query };
}

/** The origin of `scheme://authority`, as targets spell theirs. */
function originOf(start: string): string {
  if (start.includes('@')) {
    throw invalid('The URL holds a user name or a password.', 'Leave it out: Curfew adds the credential.');
  }
  if (/[\s\\\p{Cc}]/u.test(start) || !URL.canParse(start)) {
    throw invalid('The host or port of the URL is not valid.', 'Give a full URL, or TARGET/path.');
  }
  return new URL(start).origin;
}

const baseOf = oncePer(({ base_path }: HttpEndpoint) => segmentsOf(toWire(base_path)).map(canonical));

function byOrigin(origin: string, rest: string, candidates: HttpTarget[]): Location {
  const [wirePath, query] = splitQuery(toWire(rest));
  const segments = segmentsOf(wirePath);
  const [best, next] = candidates
    .filter(({ endpoint }) => endpoint.origin === origin)
    .map(({ name, endpoint }) => ({ name, base: baseOf(endpoint) }))
    .filter(({ base }) => base.every((part, index) => part === canonical(segments[index] ?? '/')))
    .sort((a, b) => b.base.length - a.base.length);
  if (!best) throw noTarget(candidates);
  if (next?.base.length === best.base.length) {
    throw invalid(
      `The URL fits two of the grant's targets, ${best.name} and ${next.name}.`,
      `Name the one that you mean: ${best.name}/path.`,
    );
  }
  const path = `/${segments.slice(best.base.length).join('/')}`;
  return { target: best.name, origin, wirePath: wirePath || '/', path, query };
}

function noTarget(candidates: HttpTarget[]): CurfewError {
  const known = candidates.map(({ name, endpoint }) => `${name} (${endpoint.origin}${endpoint.base_path})`);
  return noSuchTarget("The URL is on none of the grant's targets.", 'HTTP', known);
}
