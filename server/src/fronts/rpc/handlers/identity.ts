import { byBroker } from '../../../core/grants/grant';
import { rulesOf } from '../../../core/grants/terms';
import { savedRules } from '../../../core/identity/roles';
import { systemPrefix } from '../../../core/identity/subjects';
import { tokenEndReasons } from '../../../core/identity/tokens';
import { parseDuration } from '../../../words/time';
import { CurfewError, invalid } from '../../../protocol/errors';
import { limits } from '../../../protocol/limits';
import type { identityMethods } from '../../../protocol/methods/identity';
import type { Token } from '../../../protocol/subject';
import type { Handlers } from '../../../features/feature';
import type { BrokerParts } from '../broker-parts';
import type { ClientSession } from '../client-session';

export function identityHandlers(parts: BrokerParts): Handlers<typeof identityMethods> {
  const { state, recorder, clock, endings, changes, ws } = parts;
  const { subjects, tokens, settings } = state;
  const checkRoles = (names: string[] = []) => names.forEach((name) => subjects.requireRole(name));

  /** The key is checked again when the change has its turn, since it may have been removed meanwhile. */
  const change = <T>(session: ClientSession, job: (by: string) => Promise<T>) =>
    changes.take(() => job(session.person));

  /**
   * With `roles`, the subject gets them in the same write, ahead of the token. So a failed write changes
   * nothing, and no crash can leave the token valid under roles that its name had before.
   */
  async function issue(
    by: string,
    { subject, owner }: Pick<Token, 'subject' | 'owner'>,
    ms: number,
    { roles, replaces }: { roles?: string[]; replaces?: string } = {},
  ) {
    if (ms > limits.longestTokenMs)
      throw invalid('A token lasts 400d at most.', 'Give a shorter duration, and rotate it.');
    const { token, secret, verifier } = tokens.mint(subject, owner, clock.now() + ms);
    const { disabled } = subjects.get(subject);
    await recorder.recordAll([
      ...(roles ? [{ kind: 'subject_saved', by, subject, roles, disabled } as const] : []),
      { kind: 'token_issued', by, ...token, verifier, replaces },
    ]);
    return { ...token, secret };
  }

  return {
    'identity/list'() {
      endings.expireTokens();
      const listed = tokens.list().map((token) => ({ ...token, shared: state.runs.isShared(token.token) }));
      return { ...subjects.list(), tokens: listed, issuer: settings.issuer, ws_url: ws.url };
    },

    'role/set': ({ name, unattended, ...texts }, session) =>
      change(session, async (by) => {
        const role = {
          name,
          ...savedRules(rulesOf(texts, state.registry), state.registry),
          unattended: unattended && {
            max_duration_ms: parseDuration(unattended.max_duration),
            max_calls: unattended.max_calls,
          },
        };
        // Whether new rules are narrower cannot always be shown, so any change to a role may use the reserve.
        const reserved = subjects.list().roles.some((other) => other.name === name);
        await recorder.record({ kind: 'role_saved', by, role }, { reserved });
        return role;
      }),
    'role/remove': ({ name }, session) =>
      change(session, async (by) => {
        subjects.requireRole(name);
        await recorder.record({ kind: 'role_removed', by, name }, { reserved: true });
      }),
    'subject/set': ({ name, roles, disabled }, session) =>
      change(session, async (by) => {
        checkRoles(roles ?? undefined);
        const before = subjects.get(name);
        await recorder.record(
          {
            kind: 'subject_saved',
            by,
            subject: name,
            roles: roles === undefined ? before.roles : (roles ?? undefined),
            disabled: disabled ?? before.disabled,
          },
          { reserved: disabled === true || roles !== undefined },
        );
        return subjects.get(name);
      }),

    'token/create': ({ name, owner, duration, roles }, session) =>
      change(session, async (by) => {
        const subject = systemPrefix + name;
        if (subject === byBroker.by)
          throw invalid(`${subject} is the broker's own name in records.`, 'Choose another name.');
        const ms = parseDuration(duration);
        checkRoles(roles);
        endings.expireTokens();
        const held = tokens.list().find((token) => token.subject === subject);
        if (held) {
          const hint = `Give each agent its own name, or replace it with: curfew token rotate ${held.token}`;
          throw new CurfewError('already_exists', `${subject} has a token already.`, hint);
        }
        return issue(by, { subject, owner: owner ?? by }, ms, { roles });
      }),
    'token/delegate': ({ duration }, session) =>
      change(session, (person) => {
        const ms = parseDuration(duration);
        if (ms > limits.longestDelegationMs)
          throw invalid('A delegated token lasts 1d at most.', 'Give a shorter duration.');
        return issue(person, { subject: person, owner: person }, ms);
      }),
    'token/rotate': ({ token: name, duration }, session) =>
      change(session, async (by) => {
        endings.expireTokens();
        const [old] = tokens.named(name);
        if (!old.subject.startsWith(systemPrefix)) {
          throw invalid('A delegated token cannot be rotated.', 'Revoke it; its person can issue another.');
        }
        const ms =
          duration === undefined ? Date.parse(old.expires_at) - clock.now() : parseDuration(duration);
        const issued = await issue(by, old, ms, { replaces: old.token });
        await endings.endRunsOf(old.token, { source: 'revoked', by, reason: tokenEndReasons.replaced });
        return issued;
      }),
    async 'token/revoke'({ token: name }, session) {
      const author = session.author();
      const written = await Promise.all(
        tokens.named(name).map(({ token }) => endings.revokeToken(token, author)),
      );
      if (written.every(Boolean)) return;
      const message = 'The token is refused now, but that could not be recorded.';
      throw new CurfewError(
        'ledger_unavailable',
        message,
        'See why, and whether it outlasts a restart: curfew broker status',
      );
    },

    async 'issuer/set'({ claim = 'sub', ...rest }, { person: by }) {
      const issuer = { ...rest, claim };
      checkRoles(issuer.roles);
      await parts.personTokens.keysOf(issuer);
      await recorder.record({ kind: 'issuer_changed', by, issuer });
      return issuer;
    },
    'issuer/remove': (_, { person: by }) =>
      recorder.record({ kind: 'issuer_changed', by }, { reserved: true }),

    'ws/on': ({ host = '127.0.0.1', port = 0, tls }, { person }) =>
      changes.take(async () => ({ url: await ws.turnOn(person, { host, port, tls }) })),
    'ws/off': (_, { person }) => changes.take(() => ws.turnOff(person)),
  };
}
