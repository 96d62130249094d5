/** Checks what an approver gave, and parts what goes to the ledger from what goes to the vault. */
import { isAbsolute } from 'node:path';
import { certificatesIn } from '../../../platform/certificates';
import { isLoopback } from '../../../machine/paths';
import type { Secrets } from '../../../platform/secrets';
import type { Surroundings } from '../../../protocol/credential';
import { CurfewError, invalid } from '../../../protocol/errors';
import type { Params } from '../../../protocol/methods';
import type { Outlet, Witness } from '../protocol/schema';
import { isInside } from '../../../store/vault/paths';

// No error here quotes an address: people paste secrets into them.

/** An outlet's entry in the vault. */
export interface OutletSecrets {
  headers?: Record<string, string>;
  /** With its login. */
  proxy?: string | undefined;
  surroundings?: Surroundings | undefined;
}

export interface Defined<T> {
  definition: T;
  secrets: OutletSecrets;
}

type WitnessSpec = Params<'witness/add'>;

const trusted = (pem: string | undefined) => (pem === undefined ? undefined : certificatesIn(pem));

export function secretsOf(vault: Secrets, name: string): OutletSecrets {
  const stored = vault.get(name);
  if (stored === undefined)
    throw new CurfewError('no_credential', 'Its entry in the vault is gone. Add it again.');
  return JSON.parse(stored) as OutletSecrets;
}

export function defineStream(spec: Params<'stream/add'>): Defined<Outlet> {
  const { definition, secrets } = defineHttp(spec);
  const url = new URL(definition.address);
  if (url.pathname === '/') url.pathname = '/v1/logs';
  return { definition: { ...definition, address: url.href }, secrets };
}

export function defineWitness(spec: WitnessSpec, home: string): Defined<Witness> {
  const { name, kind, address, branch = 'main', surroundings } = spec;
  const http = ['ca', 'proxy', 'secret', 'header', 'allow_plain_http'] as const;
  const takes: string[] = {
    folder: [],
    git: ['branch'],
    http: [...http],
    timestamp: [...http, 'authority_ca'],
  }[kind];
  const extra = ([...http, 'branch', 'authority_ca'] as const).find(
    (key) => spec[key] && !takes.includes(key),
  );
  if (extra) throw invalid(`A ${kind} witness takes no ${extra}.`, 'Leave that out.');

  if (kind === 'http' || kind === 'timestamp') {
    // A token is signed, and a request holds only a digest, so most authorities speak plain http.
    const harmless = kind === 'timestamp' && spec.secret === undefined;
    const { definition, secrets } = defineHttp({
      ...spec,
      allow_plain_http: harmless || spec.allow_plain_http,
    });
    return { definition: { ...definition, kind, authority_ca: trusted(spec.authority_ca) }, secrets };
  }
  if (isAbsolute(address) && isInside(home, address)) {
    throw invalid('A witness inside the store would share its fate.', 'Name a place that others control.');
  }
  if (kind === 'folder') {
    if (!isAbsolute(address))
      throw invalid('A folder witness needs an absolute path.', 'Give the whole path.');
    return { definition: { name, kind, address }, secrets: {} };
  }
  if (
    !isAbsolute(address) &&
    !/^(https:\/\/[^\s@?]+|ssh:\/\/(\w[\w.-]*@)?\w[^\s@]+|(\w[\w.-]*@)?\w[\w.-]*:(?![:/]{2}|:)\S+)$/.test(
      address,
    )
  ) {
    const hint = 'Give an https or ssh remote, or an absolute path. git finds the login as it does for you.';
    throw invalid('That is not a git remote, or it holds a login.', hint);
  }
  if (!/^\w[\w./-]*$/.test(branch)) throw invalid('That is not a branch name.', 'Give one such as main.');
  return { definition: { name, kind, address, branch }, secrets: { surroundings } };
}

function defineHttp(spec: Params<'stream/add'>): Defined<Outlet> {
  const { name, address, ca, proxy, allow_plain_http } = spec;
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== url.origin + url.pathname) {
    const hint = 'Give https://host[:port][/path], and any secret with --secret-stdin.';
    throw invalid('That is not an http or https address without login, query or fragment.', hint);
  }
  if (url.protocol === 'http:' && !allow_plain_http && (proxy !== undefined || !isLoopback(url.hostname))) {
    throw invalid(
      'Plain http beyond loopback shows everything to the network.',
      'Use https, or pass --allow-plain-http.',
    );
  }
  const through = proxy === undefined ? undefined : URL.parse(proxy);
  if (through === null || (through && !/^https?:$/.test(through.protocol))) {
    throw invalid('The proxy is not an http or https address.', 'Give http://[user:password@]host:port.');
  }
  const definition = { name, address: url.href, ca: trusted(ca), proxy: through?.origin };
  return { definition, secrets: { headers: headersOf(spec), proxy } };
}

function headersOf({ secret, header }: Params<'stream/add'>): Record<string, string> {
  if (secret === undefined && header === undefined) return {};
  const value = secret?.trim() ?? '';
  if (!/^[ -~]+$/.test(value)) {
    throw invalid(
      'The secret is empty, or holds a line break or a character beyond ASCII.',
      'Give the secret alone.',
    );
  }
  if (header === undefined) return { authorization: `Bearer ${value}` };
  if (!/^[\w-]+$/.test(header))
    throw invalid('That is not a header’s name.', 'Give the name alone, such as X-Api-Key.');
  return { [header.toLowerCase()]: value };
}
