import * as z from 'zod';
import type { Auth, AuthSchema, ChannelSchema, TargetOptions } from '../channel';
import { Surroundings } from '../credential';
import { Label, method, Nothing } from '../declare';
import { limits } from '../limits';
import { Preset } from '../preset';
import { Mark, RuleText } from '../rule';
import { Name, Shell, TargetView, UnknownHostKey } from '../target';

/** Whose credential it is. The default is the store's person. */
const subject = Label.optional();

/** With `path`, a test sends an HTTP target one GET, and passes only on a 2xx. No body is returned. */
const Test = z.object({ path: z.string().max(2048).startsWith('/', 'start it with /').optional() });
/** What the test saw, if one was asked for. */
const Tested = z.object({ tested: z.string().optional() });

const Changed = z.object({ ended_grants: z.array(z.string()) });

/** The methods whose parameters depend on which channels there are. */
export function credentialMethods(channels: readonly ChannelSchema[]) {
  const kinds = channels.flatMap(({ auth }) => auth) as [AuthSchema, ...AuthSchema[]];
  const auth = z.discriminatedUnion('kind', kinds) as unknown as z.ZodType<Auth, Auth>;
  const credential = {
    auth: z.array(auth).min(1),
    surroundings: Surroundings,
    /** Tests it first, as `target/test` does. If that fails, nothing is saved. */
    test: Test.optional(),
  };
  const options = Object.assign({}, ...channels.map((channel) => channel.options)) as TargetOptions;
  return {
    /**
     * With `unknown_host_key` in the answer, nothing was saved: show it to a person, and call again with
     * its fingerprint in `host_keys`. Replacing a target with one that points elsewhere ends its grants.
     */
    'target/add': method(
      'configure',
      {
        name: Name,
        /** The default is `production`. */
        environment: Label.optional(),
        account: Label.optional(),
        subject,
        /** For SSH. The default is `posix`, or what the replaced target had. */
        shell: Shell.optional(),
        replace: z.boolean().optional(),
        ...credential,
        url: z.string().max(2048),
        ...options,
      },
      Changed.extend({
        ...Tested.shape,
        target: TargetView.optional(),
        unknown_host_key: UnknownHostKey.optional(),
      }),
    ),
    /** Gives a subject its credential for a target, or rotates it. */
    'credential/set': method('configure', { name: Name, subject, ...credential }, Tested),
  };
}

export const targetMethods = {
  'target/list': method('agent', {}, z.object({ targets: z.array(TargetView) })),
  'target/remove': method('configure', { name: Name }, Changed),
  'target/test': method(
    'configure',
    { name: Name, subject, ...Test.shape },
    z.object({ message: z.string() }),
  ),
  /** Adds a mark, or with `remove` takes it off. It applies to live grants at once. */
  'target/mark': method(
    'configure',
    { name: Name, ...Mark.shape, remove: z.boolean().optional() },
    TargetView,
  ),
  /** A change ends the target's grants, since their rules would be read differently. */
  'target/shell': method('configure', { name: Name, shell: Shell }, Changed.extend({ target: TargetView })),

  'credential/list': method(
    'configure',
    {},
    z.object({
      credentials: z.array(
        z.object({ name: z.string(), target: z.string(), subject: z.string(), kinds: z.array(z.string()) }),
      ),
    }),
  ),
  'credential/remove': method('configure', { name: Name, subject }, Nothing),

  /** Why a grant would be refused each of these rules, in order, or null. It records nothing. */
  'rule/check': method(
    'approve',
    { rules: z.array(RuleText).max(limits.rulesPerGrant) },
    z.object({
      problems: z.array(z.object({ message: z.string(), hint: z.string().optional() }).nullable()),
    }),
  ),

  'preset/list': method('agent', {}, z.object({ presets: z.array(Preset) })),
  /** `text` is one preset in YAML or JSON. Changing what a preset permits ends its grants. */
  'preset/add': method(
    'configure',
    { text: z.string().max(1_000_000) },
    Changed.extend({ name: z.string() }),
  ),
  'preset/remove': method('configure', { name: Name }, Changed),

  /** Changes the settings that are given, and answers with all of them. */
  'settings/set': method(
    'configure',
    { max_grant: z.string().optional(), lapse: z.string().optional() },
    z.object({ max_grant: z.string(), lapse: z.string() }),
  ),
};
