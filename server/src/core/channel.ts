/** All that the core knows of a way to reach targets. `channels/index.ts` lists them. */
import type { Clock } from '../platform/clock';
import type { Action, Input } from '../protocol/action';
import type { ChannelSchema, Endpoint } from '../protocol/channel';
import { CurfewError } from '../protocol/errors';
import type { CallLabels } from '../protocol/request';
import type { Target } from '../protocol/target';
import type { GrantFileSyntax, RuleWording } from './channel-wording';
import type { Matcher, ParsedCall, Pattern, PresetReader, Rule } from './rules/matcher';
import type { Sender, Sending, Sent } from './sender';

/** A channel's own types. The core hands it only values that it made, or that passed its schema. */
interface ChannelTypes {
  endpoint: Endpoint;
  params: object;
  call: ParsedCall;
  action: Action;
  pattern: Pattern;
}

/** Only `openSender` may do I/O, or load a library for it. */
export interface Channel<T extends ChannelTypes = ChannelTypes> extends ChannelSchema {
  /** Its name in a message. */
  title: string;
  labels: CallLabels;
  /** A target whose URL has one of these schemes is this channel's. */
  schemes: string[];
  /** Its calls are shell commands, so a rule may say `[stdin]` and a target may have no POSIX shell. */
  runsCommands?: true;
  /** Where a target points, as a URL with no secret in it. */
  address(endpoint: T['endpoint']): string;
  /** What a connection passes through on its way there, nearest first, such as jump hosts. */
  via?(endpoint: T['endpoint']): string[];

  /**
   * Reads the parameters of `call/NAME`. Throws `out_of_scope` if the call is for none of the `targets`, which may
   * be of any channel, and another CurfewError if it is malformed.
   */
  parseCall(params: T['params'], targets: Target[], upload?: Input): T['call'];
  /**
   * `parseCall` sees only the start of an upload. What this returns is given every piece in order, once the call
   * has parsed, and throws a CurfewError to refuse it.
   */
  uploadInspector?(params: T['params']): (piece: Buffer, isLast: boolean) => void;
  /** The parameters for the ACTION in `TARGET ACTION`, as checks, probes and drills give a call. */
  paramsOf(action: string, target: Target): T['params'];
  /** The ACTION with which a connection test reads a path, if targets have paths. */
  readOfPath?(path: string): string;
  matcher: Matcher<Pick<T, 'call' | 'action' | 'pattern'>>;
  presets?: PresetReader<T['pattern']>;
  /** What a rule's preset covers whichever names it is given. Undefined if the rule gives no preset a name. */
  withoutNames?(rule: Rule<T['pattern']>, target: Target): T['pattern'] | undefined;

  /** Its members of what an approver sees and signs. With the input and the target, they must fix all that is sent. */
  contentOf(action: T['action']): Record<string, unknown> & Partial<Record<SignedByCore, never>>;
  /** Why the sender would refuse the call, if that can be known before a person is asked. */
  refusal?(call: Unsent<T>, now: number): SenderRefusal | undefined;
  /** What a redirect leads to, if it is to be followed: another call, or the same one sent elsewhere with no credential. */
  redirect?(action: T['action'], sent: Sent): { params: T['params'] } | { to: URL } | undefined;
  /** Called once, at the first use. */
  openSender(clock: Clock): Promise<Sender<T['endpoint'], T['action']>>;

  /** What to tell the caller of parameters that may not mean what they seem to. No decision depends on it. */
  warning?(params: T['params']): string | undefined;
  /** These two serve cards and editors. No decision depends on them. */
  ruleWording: RuleWording<T['pattern']>;
  grantFile?: GrantFileSyntax;
}

/** The gate fills these in. A channel's member of the same name would replace one, or be left unsigned. */
type SignedByCore = 'grant' | 'target' | 'target_digest' | 'input' | 'timeout_ms' | 'on_end';

type Unsent<T extends ChannelTypes = ChannelTypes> = Pick<
  Sending<T['endpoint'], T['action']>,
  'action' | 'endpoint' | 'credential' | 'subjectToken'
>;

interface SenderRefusal {
  reason: 'invalid_request' | 'no_credential';
  hint: string;
}

export type Channels = readonly [Channel, ...Channel[]];

export function channelOf({ name, endpoint }: Target, channels: Channels): Channel {
  for (const channel of channels) if (channel.name === endpoint.channel) return channel;
  throw new CurfewError(
    'invalid_request',
    `The target ${name} needs the channel ${endpoint.channel}, which this release does not have.`,
    `Upgrade Curfew, or run: curfew target remove ${name}`,
  );
}

/** A URL that no channel takes goes to the first, which says what is wrong with it. */
export function channelOfUrl(url: string, channels: Channels): Channel {
  const [scheme = ''] = url.trim().toLowerCase().split(':', 1);
  return channels.find(({ schemes }) => schemes.includes(scheme)) ?? channels[0];
}

export function addressOf(target: Target, channels: Channels): string {
  return channelOf(target, channels).address(target.endpoint);
}
