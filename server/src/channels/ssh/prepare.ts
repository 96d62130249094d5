// Saving a target: resolve it as ssh would, and pin the route, the host keys and the identities.
import type { Clock } from '../../platform/clock';
import type { Surroundings } from '../../protocol/credential';
import type { CertificateLog, Sender } from '../../core/sender';
import { resolveHop, resolveRoute } from './config';
import { readCredential, type StoredCredential } from './credential';
import { describe, parseDestination } from './destination';
import { SshFailure } from './failure';
import { readFingerprint } from './host-trust';
import { type Found, IdentityFinder } from './identities';
import { LoginChain } from './login-chain';
import { CredentialLogins } from './logins';
import { RouteSurvey } from './survey';
import type { SshEndpoint, SshHop } from './schema';

/** The life of a certificate made only to try a login. */
const trialMs = 60_000;

export const sshSetup = (
  clock: Clock,
): Pick<Sender<SshEndpoint>, 'prepare' | 'prepareCredential' | 'test'> => ({
  async prepare(spec, log) {
    const finder = new IdentityFinder(spec);
    const given = (spec.host_keys ?? []).map(readFingerprint);
    const route = await resolveRoute(parseDestination(spec.url), spec.surroundings);
    const target = await finder.forTarget(route.target);
    const jumps = await Promise.all(route.jumps.map((jump) => finder.configured(jump)));
    const stored = toStored(jumps, target, spec.surroundings);

    return withLoginChain(route.proxyCommand, stored, log, clock, async (chain) => {
      const survey = new RouteSurvey(chain, given, spec.surroundings, log);
      const pinned: SshHop[] = [];
      for (const [index, config] of route.jumps.entries()) {
        const jump = await survey.pin(config, { last: false });
        if ('fingerprint' in jump) return { unknownHostKey: jump };
        await survey.enter(jump, jumps[index]);
        pinned.push(jump);
      }
      const hop = await survey.pin(route.target, { last: true });
      if ('fingerprint' in hop) return { unknownHostKey: hop };
      if (target.passedOver) await survey.enter(hop, target);
      const proxy = route.proxyCommand && { proxy_command: route.proxyCommand };
      return {
        endpoint: { channel: 'ssh', ...hop, jumps: pinned, ...proxy },
        credential: JSON.stringify(stored),
      };
    });
  },

  /** The route stays as it was pinned. Jump hosts keep their identities unless the configuration is asked for. */
  async prepareCredential(endpoint, spec, current, log) {
    const finder = new IdentityFinder(spec);
    const resolve = ({ alias, host, user, port }: SshHop) =>
      resolveHop({ name: alias ?? host, user, port }, spec.surroundings);
    const target = await finder.forTarget(await resolve(endpoint));
    const jumps: Found[] =
      current === undefined || finder.followsConfig
        ? await Promise.all(endpoint.jumps.map(async (jump) => finder.configured(await resolve(jump))))
        : readCredential(current).jumps.map((identities) => ({ identities }));
    const stored = toStored(jumps, target, spec.surroundings);

    const found = [...jumps, target];
    if (found.some(({ passedOver }) => passedOver)) {
      await withLoginChain(endpoint.proxy_command, stored, log, clock, async (chain) => {
        const survey = new RouteSurvey(chain, [], spec.surroundings, log);
        for (const [index, hop] of [...endpoint.jumps, endpoint].entries())
          await survey.enter(hop, found[index]);
      });
    }
    return JSON.stringify(stored);
  },

  async test(endpoint, credential, log) {
    return withLoginChain(endpoint.proxy_command, readCredential(credential), log, clock, async (chain) => {
      await chain.reach(endpoint);
      const through = endpoint.jumps.map((jump) => ` through ${describe(jump)}`).join(',');
      return `Logged in to ${describe(endpoint)} as ${endpoint.user}${through}. No command was run.`;
    });
  },
});

function toStored(jumps: Found[], target: Found, surroundings: Surroundings): StoredCredential {
  return { version: 1, surroundings, jumps: jumps.map((jump) => jump.identities), target: target.identities };
}

/** Logins that the broker makes for itself, and not for a call. An approver is told why they failed. */
async function withLoginChain<T>(
  proxyCommand: string | undefined,
  stored: StoredCredential,
  log: CertificateLog,
  clock: Clock,
  use: (chain: LoginChain) => Promise<T>,
): Promise<T> {
  const trial = { id: '', run: 'curfew-test', subject: 'curfew-test', endsAt: clock.now() + trialMs };
  const logins = new CredentialLogins(stored, trial, log, clock);
  const chain = new LoginChain(proxyCommand, logins, clock);
  try {
    return await use(chain);
  } catch (error) {
    throw error instanceof SshFailure ? error.forApprover((text) => logins.scrubber.text(text)) : error;
  } finally {
    chain.close();
  }
}
