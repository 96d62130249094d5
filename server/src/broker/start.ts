/** The composition root: open the store, make up what was missed, and serve. */
import { RefusedTokens } from '../fronts/rpc/refused-tokens';
import { within } from '../platform/wait';
import { Dispatcher } from '../fronts/rpc/dispatch';
import type { Handlers, RunningFeature } from '../features/feature';
import { grantFileFeatures } from '../fronts/language/serve';
import { withLanguageServer } from '../fronts/language/language-server';
import type { Service } from '../fronts/rpc/service';
import { approverHandlers } from '../fronts/rpc/handlers/approvers';
import { brokerHandlers } from '../fronts/rpc/handlers/broker';
import { callHandlers } from '../fronts/rpc/handlers/calls';
import { grantHandlers } from '../fronts/rpc/handlers/grants';
import { identityHandlers } from '../fronts/rpc/handlers/identity';
import { logHandlers } from '../fronts/rpc/handlers/log';
import { targetHandlers } from '../fronts/rpc/handlers/targets';
import type { BrokerParts } from '../fronts/rpc/broker-parts';
import { assemble, type Machine, realMachine, type StartOptions } from './assemble';

/** How long a stopping broker lets running calls go on before it cancels them. */
const stopGraceMs = 5000;

export async function startService(
  options: StartOptions,
  machine: Machine = realMachine(options.dist),
): Promise<Service> {
  const parts = await assemble(options, machine);
  await recover(parts);
  parts.markers.obeyNew();
  await parts.markers.flush();
  await parts.ws.resume();
  const refusedTokens = new RefusedTokens(parts);
  const started = parts.startFeatures(parts);

  const handlers: Partial<Handlers> = {
    ...brokerHandlers(parts, started),
    ...approverHandlers(parts),
    ...identityHandlers(parts),
    ...targetHandlers(parts),
    ...grantHandlers(parts, refusedTokens),
    ...callHandlers(parts),
    ...logHandlers(parts, started),
  };
  for (const feature of started) Object.assign(handlers, feature.handlers);
  const dispatcher = new Dispatcher(parts, handlers, refusedTokens);

  return {
    checkToken: (secret, address) => dispatcher.checkToken(secret, address),
    connect(peer) {
      const handler = dispatcher.connect(peer);
      return peer.transport === 'ws' ? handler : withLanguageServer(handler, peer, grantFileFeatures(parts));
    },
    async close() {
      await close(parts, [...started, refusedTokens], dispatcher);
      await parts.markers.flush();
    },
  };
}

/** Before the features start, so that a closure sees each interrupted call's outcome and each end's true time. */
async function recover({ ledger, callLog, endings, deadlineTimer }: BrokerParts): Promise<void> {
  if (ledger.fault) return;
  await callLog.closeInterrupted();
  endings.recover();
  deadlineTimer.wake();
}

async function close(
  parts: BrokerParts,
  started: Pick<RunningFeature, 'close'>[],
  dispatcher: Dispatcher,
): Promise<void> {
  const { clock, inFlight, deadlineTimer, senders, recorder, ledger } = parts;
  deadlineTimer.close();
  await Promise.all(started.map(async (feature) => feature.close?.()));
  await within(clock, inFlight.idle(), { ms: stopGraceMs });
  await inFlight.cancel();
  dispatcher.endWaits();
  await parts.uploads.close();
  await senders.close();
  recorder.close();
  await ledger.close();
}
