/** Checks what an approver gave, and separates what goes to the ledger from what goes to the vault. */
import { isAbsolute } from 'node:path';
import { certificatesIn } from '../../../platform/certificates';
import type { Surroundings } from '../../../protocol/credential';
import { invalid } from '../../../protocol/errors';
import type { Params } from '../../../protocol/methods';
import { isInside } from '../../../platform/files';
import type { Outlet, Witness } from '../protocol/schema';
import { defineHttp } from './http';

// No error here quotes an address: people paste secrets into them.

/** An outlet's entry in the vault. */
export interface OutletSecrets {
  headers?: Record<string, string>;
  /** With its login. */
  proxy?: string | undefined;
  surroundings?: Surroundings | undefined;
}

export interface WithSecrets<T> {
  definition: T;
  secrets: OutletSecrets;
}

const gitRemote =
  /^(https:\/\/[^\s@?]+|ssh:\/\/(\w[\w.-]*@)?\w[^\s@]+|(\w[\w.-]*@)?\w[\w.-]*:(?![:/]{2}|:)\S+)$/;

export function defineStream(spec: Params<'stream/add'>): WithSecrets<Outlet> {
  const { definition, secrets } = defineHttp(spec);
  const url = new URL(definition.address);
  if (url.pathname === '/') url.pathname = '/v1/logs';
  return { definition: { ...definition, address: url.href }, secrets };
}

export function defineWitness(spec: Params<'witness/add'>, home: string): WithSecrets<Witness> {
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
    const authority_ca = spec.authority_ca === undefined ? undefined : certificatesIn(spec.authority_ca);
    return { definition: { ...definition, kind, authority_ca }, secrets };
  }
  if (isAbsolute(address) && isInside(home, address)) {
    throw invalid('A witness inside the store would share its fate.', 'Name a place that others control.');
  }
  if (kind === 'folder') {
    if (!isAbsolute(address))
      throw invalid('A folder witness needs an absolute path.', 'Give the whole path.');
    return { definition: { name, kind, address }, secrets: {} };
  }
  if (!isAbsolute(address) && !gitRemote.test(address)) {
    const hint = 'Give an https or ssh remote, or an absolute path. git finds the login as it does for you.';
    throw invalid('That is not a git remote, or it holds a login.', hint);
  }
  if (!/^\w[\w./-]*$/.test(branch)) throw invalid('That is not a branch name.', 'Give one such as main.');
  return { definition: { name, kind, address, branch }, secrets: { surroundings } };
}
