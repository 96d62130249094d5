import { invalid } from '../../protocol/errors';
import { parseDuration } from '../../words/time';
import { httpAddress, isUnencrypted, publicRoute } from '../destinations';
import { checkPattern } from './links';
import type { Tracker, TrackerSpec } from './protocol/schema';
import { vendors, type Vendor } from './vendors';
import { isProjectPath } from './vendors/shared';
import { webhookFormats } from './webhooks';

// No error here quotes an address: people paste secrets into them.

/** A tracker's entry in the vault. */
export interface TrackerSecrets {
  token?: string;
  webhook_secret?: string;
  /** With its login. */
  proxy?: string;
}

const shortestWebhookSecret = 16;

/** Checks what an approver gave, and separates what goes to the ledger from what goes to the vault. */
export function defineTracker(spec: TrackerSpec): { tracker: Tracker; secrets: TrackerSecrets } {
  const { name, kind } = spec;
  const secrets = { token: tokenOf(spec), webhook_secret: webhookSecretOf(spec), proxy: spec.proxy };
  const patterns = (spec.patterns ?? []).map(checkPattern);
  const vendor = vendors[kind];
  const place = vendor ? placeOf(spec, vendor) : genericPlace(spec);
  const tracker: Tracker = { name, kind, patterns, webhooks: secrets.webhook_secret !== undefined, ...place };
  if (!tracker.poll && !tracker.webhooks) {
    throw invalid('A tracker that is not polled needs a webhook secret.', 'Give --webhook-secret-file FILE.');
  }
  return { tracker, secrets };
}

function placeOf(spec: TrackerSpec, vendor: Vendor): Pick<Tracker, 'url' | 'project' | 'poll'> {
  const hint = `Give it as ${vendor.example}.`;
  const given = spec.url ?? vendor.site;
  if (given === undefined) throw invalid(`A ${spec.kind} tracker needs its URL.`, hint);
  const url = httpAddress(given, "The tracker's URL", hint);
  if (url.href === 'https://linear.app/') throw invalid("Linear's URL needs your workspace.", hint);
  if (vendor.hasProjects && url.origin === vendor.site && url.pathname !== '/') {
    throw invalid(
      "The tracker's URL is the site alone.",
      'Name an owner, group or repository with --project.',
    );
  }
  const poll = spec.every === 'never' ? undefined : pollOf(spec, vendor, url);
  return { url: trimmed(url), project: projectOf(spec, vendor), poll };
}

function genericPlace(spec: TrackerSpec): Pick<Tracker, 'url'> {
  const extra = (['url', 'api_url', 'project', 'every', 'ca', 'proxy', 'token'] as const).find(
    (key) => spec[key],
  );
  if (extra) throw invalid(`A generic tracker is never polled, so it takes no ${extra}.`, 'Leave that out.');
  return {};
}

function pollOf(spec: TrackerSpec, vendor: Vendor, url: URL): Tracker['poll'] {
  if (vendor.needsToken && spec.token === undefined) {
    throw invalid(
      `Polling ${spec.kind} takes a token.`,
      'Give it with --secret-stdin, or pass --every never.',
    );
  }
  const api = httpAddress(
    spec.api_url ?? vendor.apiUrl(url),
    "The API's URL",
    'Give https://host[:port][/base].',
  );
  if (isUnencrypted(api, spec.proxy)) {
    throw invalid('Plain http beyond loopback would show the token to the network.', 'Use https.');
  }
  const every = parseDuration(spec.every ?? '30s');
  if (every > 3_600_000)
    throw invalid('A tracker is polled at least once an hour.', 'Give 1h or less, or never.');
  return { api_url: trimmed(api), every_ms: every, ...publicRoute(spec) };
}

function projectOf({ kind, project, patterns }: TrackerSpec, vendor: Vendor): string | undefined {
  const hint = 'Give --project OWNER/REPOSITORY.';
  if (project !== undefined && !vendor.hasProjects) {
    throw invalid(`A ${kind} tracker takes no project.`, 'Choose its keys with --pattern.');
  }
  if (
    project !== undefined &&
    (!isProjectPath(project) || (kind === 'github' && project.split('/').length > 2))
  ) {
    throw invalid('The project is not an owner, group or repository.', hint);
  }
  if (vendor.hasProjects && patterns?.length && !project?.includes('/')) {
    throw invalid('A key pattern gives only a number, so it needs the repository that it counts in.', hint);
  }
  return project?.toLowerCase();
}

function tokenOf(spec: TrackerSpec): string | undefined {
  const token = spec.token?.trim();
  if (token === undefined || /^[!-~]+$/.test(token)) return token;
  throw invalid(
    'The token is empty, or holds a space, a line break or a character beyond ASCII.',
    'Give the token alone.',
  );
}

function webhookSecretOf(spec: TrackerSpec): string | undefined {
  const secret = spec.webhook_secret?.trim();
  if (secret === undefined) return undefined;
  if (!webhookFormats[spec.kind]) {
    throw invalid(
      `The receiver does not take ${spec.kind} webhooks.`,
      'Leave the webhook secret out: it is polled.',
    );
  }
  if (secret.length >= shortestWebhookSecret) return secret;
  throw invalid(
    `A webhook secret has at least ${shortestWebhookSecret} characters.`,
    'Make one with: openssl rand -hex 32',
  );
}

function trimmed({ href }: URL): string {
  return href.replace(/\/+$/, '');
}
