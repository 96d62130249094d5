import type { Channel } from '../../../core/channel';
import { type Arrival, isRefusal, type Submission } from '../../../core/gate/call';
import { refusalOf } from '../../../core/grants/refusals';
import { parseCall, requestFor } from '../../../core/rules';
import type { Waiting } from '../call-results';
import type { Caller } from '../../../core/identity/caller';
import type { InFlightCall } from '../../../core/gate/in-flight';
import type { Input } from '../../../protocol/action';
import { newId } from '../../../platform/ids';
import { isCurfewError } from '../../../protocol/errors';
import type { callMethods, UploadHeader } from '../../../protocol/methods/calls';
import type { Handlers } from '../../../features/feature';
import type { BrokerParts } from '../broker-parts';
import type { ClientSession } from '../client-session';
import { requireVisibleGrant, whenDecided } from '../grant-views';
import { requireGrant, requireRun } from '../../../core/grants/lookup';

type CallParams = Waiting & {
  grant?: string;
  timeout?: string;
  ask_once?: boolean;
  person_token?: string;
  upload?: UploadHeader;
};

export function callHandlers(parts: BrokerParts): Handlers<typeof callMethods> {
  const { state, gate, results, uploads } = parts;
  const { channels } = state.registry;

  /** A probe stands in the grant's own run's place, so that nothing but the end can be what refuses it. */
  async function ownerOf(id: string): Promise<Caller> {
    const { run, terms } = await requireGrant(parts, id);
    return { run: await requireRun(parts, run), subject: terms.subject };
  }

  async function identify(
    session: ClientSession,
    { grant, person_token }: CallParams,
  ): Promise<[Caller, Arrival]> {
    if (session.isProbe) return [await ownerOf(grant ?? ''), { probe: true }];
    const own = await session.caller();
    if (person_token === undefined) return [own, {}];
    try {
      return [await session.caller(person_token), {}];
    } catch (error) {
      if (!isCurfewError(error)) throw error;
      return [own, { refusedAlready: refusalOf(error) }];
    }
  }

  async function call(channel: Channel, params: CallParams, session: ClientSession, signal: AbortSignal) {
    const { grant, timeout } = params;
    const upload = params.upload && uploads.expect(session, params.upload);
    let submitted: InFlightCall | undefined;
    try {
      const [caller, arrival] = await identify(session, params);
      const submissionOf = (input?: Input): Submission => ({
        grant,
        timeout,
        askOnce: params.ask_once,
        channel: channel.name,
        parse: (targets) => channel.parseCall(params, targets, input),
        ...arrival,
      });
      const inspector = () => channel.uploadInspector?.(params);
      const submission = upload
        ? await uploads.receive(upload, { caller, submissionOf, inspector, signal })
        : submissionOf();
      submitted = await gate.submit(caller, submission);
    } catch (error) {
      // A new run cannot be recorded either, and its call is refused like any other.
      if (!isCurfewError(error) || error.reason !== 'ledger_unavailable') throw error;
      return { call: newId('c'), outcome: 'denied' as const, truncated: false, ...refusalOf(error) };
    } finally {
      if (upload) void uploads.drop(upload, submitted?.done);
    }
    const result = await results.wait(submitted, params, { session, signal });
    const warning = channel.warning?.(params);
    return warning ? { ...result, warning } : result;
  }

  return {
    ...Object.fromEntries(channels.map((channel) => [`call/${channel.name}`, call.bind(undefined, channel)])),
    'upload/write': (piece, session) => uploads.write(session, piece),
    async 'call/check'({ grant, action, headers, give_params, person_token }, session) {
      const parse: Submission['parse'] = (targets) => parseCall(action, targets, channels, headers);
      // Only a record would use the channel's name.
      const submission = { grant, channel: channels[0].name, parse };
      const checked = await gate.check(await session.caller(person_token), submission);
      const params = give_params
        ? { ...requestFor(action, state.registry.targets(), channels).params }
        : undefined;
      if (isRefusal(checked)) {
        const { retry_after_ms, ...refusal } = checked;
        return { verdict: 'refuse', ...refusal, params };
      }
      const rules = checked.rules.map(({ text }) => text);
      const chosen = grant === undefined ? checked.grant.id : undefined;
      return { verdict: checked.verdict, grant: chosen, rules, class: checked.class, params };
    },
    async 'request/wait'({ id, person_token, ...waiting }, session, signal) {
      if (!state.grantIndex.get(id))
        return {
          call: await results.find(await session.caller(person_token), id, waiting, { session, signal }),
        };
      const grant = await requireVisibleGrant(parts, session, { grant: id, person_token });
      return { grant: await whenDecided(parts, grant, { ms: waiting.wait_ms, signal }) };
    },
    'output/read': async (params, session) => results.read(await session.caller(params.person_token), params),
    'output/next': async (params, session, signal) =>
      results.next(await session.caller(params.person_token), params, { session, signal }),
    'output/close': ({ call }, session) => results.streams.close(call, session),
  };
}
