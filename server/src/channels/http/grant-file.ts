import type { GrantFileSyntax, ListedTarget } from '../../core/channel-wording';
import { firstWord } from '../../core/rules/catalog';
import { invalid, isCurfewError } from '../../protocol/errors';
import type { Target } from '../../protocol/target';
import { isHttp, locate } from './rules/locate';
import { canonical, hasDotSegment, segmentsOf, splitQuery } from './rules/url';

export const grantFile: GrantFileSyntax = { find, recognizes, relative };

function find(address: string, targets: Target[]): ListedTarget | undefined {
  if (!address.includes('://')) return undefined;
  try {
    const { target: name, path, query } = locate(address, targets);
    if (query !== undefined || hasDotSegment(path)) {
      throw invalid('An address takes no query or dot segment.', 'Put a query in the action.');
    }
    const target = targets.find((each) => each.name === name);
    return target && { target, within: path.replace(/\/$/, ''), byUrl: true };
  } catch (error) {
    if (isCurfewError(error) && error.reason === 'out_of_scope') return undefined;
    throw error;
  }
}

function recognizes(action: string) {
  const [word, rest] = firstWord(action);
  const isMethod = /^(get|head|post|put|patch|delete|options|\*)$/i.test(word) || /^[A-Z]+$/.test(word);
  if (!isMethod || !/^(\/|https?:\/\/)/i.test(rest)) return 'no';
  // These two are programs as well.
  return word === 'head' || word === 'patch' ? 'maybe' : 'yes';
}

/** The action with its path relative to the target's base, if it stays within the listed path. */
function relative(action: string, { target, within, byUrl }: ListedTarget): string | undefined {
  const [method, rest] = firstWord(action);
  if (!isHttp(target)) return undefined;
  const { origin, base_path } = target.endpoint;
  const full = rest.toLowerCase().startsWith(`${origin}/`);
  if (!full && !rest.startsWith('/')) return within === '' && !rest.includes('://') ? action : undefined;

  const [address, ending] = firstWord(full ? rest.slice(origin.length) : rest);
  const [path, query] = splitQuery(address);
  const fromHost = (full || byUrl) && startsWith(path, base_path);
  const relative = fromHost ? `/${segmentsOf(path).slice(segmentsOf(base_path).length).join('/')}` : path;
  if ((full && !fromHost) || !startsWith(relative, within)) return undefined;
  return `${method.toUpperCase()} ${relative}${query === undefined ? '' : `?${query}`} ${ending}`.trimEnd();
}

function startsWith(path: string, start: string): boolean {
  const segments = segmentsOf(path);
  return segmentsOf(start).every((part, index) => canonical(part) === canonical(segments[index] ?? '/'));
}
