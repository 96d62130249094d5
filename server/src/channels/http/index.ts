import type { Channel } from '../../core/channel';
import { isCurfewError } from '../../protocol/errors';
import { withoutNames } from '../without-names';
import { parseCredential } from './credential';
import { Failure } from './failure';
import { grantFile } from './grant-file';
import { urlWarning, withQueryInUrl } from './query';
import { type HttpCall, paramsOf, parseParams, uploadInspector } from './rules/call';
import { matcher } from './rules/matcher';
import { presets } from './rules/presets';
import type { HttpPattern } from './rules/route';
import { checkSendable } from './sendable';
import { ruleWording } from './wording';
import { type HttpAction, type HttpEndpoint, type HttpParams, schema } from './schema';

export const http: Channel<{
  endpoint: HttpEndpoint;
  params: HttpParams;
  call: HttpCall;
  action: HttpAction;
  pattern: HttpPattern;
}> = {
  ...schema,
  title: 'HTTP',
  labels: { heading: 'Request', verb: 'send', input_heading: 'Body', input_name: 'The body' },
  schemes: ['http', 'https'],
  address: ({ origin, base_path }) => origin + base_path,
  via: ({ proxy }) => (proxy ? [proxy] : []),
  parseCall: (params, targets, upload) => parseParams(withQueryInUrl(params), targets, upload),
  warning: urlWarning,
  uploadInspector,
  paramsOf,
  readOfPath: (path) => `GET ${path}`,
  matcher,
  presets,
  withoutNames: (rule, target) => withoutNames(presets, rule, target),
  contentOf: ({ method, url, headers }) => ({ method, url, headers }),

  refusal({ action, endpoint, credential, subjectToken }, now) {
    try {
      checkSendable(action, endpoint, parseCredential(credential), { subjectToken, now });
      return undefined;
    } catch (error) {
      if (!(error instanceof Failure) && !isCurfewError(error)) throw error;
      const blamesCall = error instanceof Failure && error.kind === 'invalid_request';
      return {
        reason: blamesCall ? 'invalid_request' : 'no_credential',
        hint: [error.message, error.hint].filter(Boolean).join(' '),
      };
    }
  },

  // A write's redirect is never followed: a refusal of the second call would hide that the first had succeeded.
  redirect({ method, headers }, { redirect }) {
    if (redirect?.to === 'listed_host' && method === 'GET') return { to: redirect.url };
    if (redirect?.to !== 'target' || !['GET', 'HEAD'].includes(method)) return undefined;
    const url = redirect.url.origin + redirect.url.pathname + redirect.url.search;
    return { params: { method, url, headers: headers.map(([name, value]) => `${name}: ${value}`) } };
  },

  openSender: async (clock) => (await import('./sender')).createHttpSender({ clock }),
  ruleWording,
  grantFile,
};
