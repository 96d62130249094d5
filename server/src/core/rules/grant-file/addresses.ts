import { invalid, isCurfewError } from '../../../protocol/errors';
import type { ChannelName, Target } from '../../../protocol/target';
import { firstWord, quoted, type Catalog } from '../catalog';
import { locate } from '../../../channels/http/rules/locate';
import { canonical, hasDotSegment, segmentsOf, splitQuery } from '../../../channels/http/rules/url';
import { channelOf } from '../presets/check';

/** An entry of `targets`. */
export interface Listed {
  target: Target;
  /** The path, relative to the target's base, that HTTP actions must stay within. */
  within: string;
  /** It was given as a URL, so an action's path may start with the base path too. */
  byUrl: boolean;
}

export function addressOf({ endpoint }: Target): string {
  if (endpoint.channel === 'http') return endpoint.origin + endpoint.base_path;
  const host = endpoint.host.includes(':') ? `[${endpoint.host}]` : endpoint.host;
  return `ssh://${endpoint.user}@${host}${endpoint.port === 22 ? '' : `:${endpoint.port}`}`;
}

export function resolveAddress(address: string, catalog: Catalog): Listed {
  const named = catalog.target(address);
  const listed = named ? whole(named) : (/^ssh:/i.test(address) ? findSsh : findHttp)(address, catalog);
  if (listed) return listed;
  throw invalid(
    `No target is set up for ${JSON.stringify(address.slice(0, 200))}.`,
    'An approver adds it with: curfew target add NAME URL',
  );
}

const whole = (target: Target): Listed => ({ target, within: '', byUrl: false });

function findHttp(address: string, catalog: Catalog): Listed | undefined {
  if (!address.includes('://')) return undefined;
  try {
    const { target: name, path, query } = locate(address, catalog.targets());
    if (query !== undefined || hasDotSegment(path)) {
      throw invalid('An address takes no query or dot segment.', 'Put a query in the action.');
    }
    const target = catalog.target(name);
    return target && { target, within: path.replace(/\/$/, ''), byUrl: true };
  } catch (error) {
    if (isCurfewError(error) && error.reason === 'out_of_scope') return undefined;
    throw error;
  }
}

function findSsh(address: string, catalog: Catalog): Listed | undefined {
  if (!URL.canParse(address)) return undefined;
  const { username, hostname, port } = new URL(address);
  const host = hostname.replace(/^\[|\]$/g, '').toLowerCase();
  const [target, other] = catalog
    .targets()
    .filter(
      ({ name, endpoint }) =>
        endpoint.channel === 'ssh' &&
        [endpoint.host.toLowerCase(), name.toLowerCase()].includes(host) &&
        ['', endpoint.user].includes(username) &&
        ['', String(endpoint.port)].includes(port),
    );
  if (target && other) {
    throw invalid(
      `${quoted(address)} fits ${target.name} and ${other.name}.`,
      'List the one that you mean by name.',
    );
  }
  return target && whole(target);
}

/** The `TARGET ACTION`s that an action with no target stands for. */
export function applyAction(text: string, listed: Listed[], catalog: Catalog): string[] {
  const [, options = '', action = ''] = /^(\[\w[^\]]*\]\s*)?(.*)$/s.exec(text) ?? [];
  const channel = channelOfAction(action, listed, catalog);
  const fitting = listed.filter(({ target }) => target.endpoint.channel === channel);
  if (fitting.length === 0) {
    throw invalid(`${quoted(text)} is for an ${channel.toUpperCase()} target, and targets lists none.`);
  }
  const applied = fitting.flatMap((entry) => {
    const own = channel === 'http' ? relativeAction(action, entry) : action;
    return own === undefined ? [] : `${entry.target.name} ${options}${own}`;
  });
  if (applied.length > 0) return applied;
  throw invalid(
    `${quoted(text)} is outside every path that targets lists.`,
    'Narrow it, or list a wider path.',
  );
}

function channelOfAction(action: string, listed: Listed[], catalog: Catalog): ChannelName {
  const [word, rest] = firstWord(action);
  const preset = word.startsWith('@') ? catalog.preset(word.slice(1)) : undefined;
  if (preset) return channelOf(preset);
  const isMethod = /^(get|head|post|put|patch|delete|options|\*)$/i.test(word) || /^[A-Z]+$/.test(word);
  if (!isMethod || !/^(\/|https?:\/\/)/i.test(rest)) {
    return listed.some(({ target }) => target.endpoint.channel === 'ssh') ? 'ssh' : 'http';
  }
  if (word !== 'head' && word !== 'patch') return 'http';
  const [channel = 'http', other] = new Set(listed.map(({ target }) => target.endpoint.channel));
  if (!other) return channel;
  throw invalid(
    `${word} is both a method and a program.`,
    `Write ${word.toUpperCase()}, or move it to allow.`,
  );
}

/** The action with its path relative to the target's base, if it stays within the listed path. */
function relativeAction(action: string, { target, within, byUrl }: Listed): string | undefined {
  const [method, rest] = firstWord(action);
  if (target.endpoint.channel !== 'http') return undefined;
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
