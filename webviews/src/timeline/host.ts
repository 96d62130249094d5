import type {
  ActionRequest,
  BrokerReader,
  FromTimeline,
  TimelineQuestion,
  ToTimeline,
} from '../../../server/src/features/timeline/protocol/page';
import { CurfewError } from '../../../server/src/protocol/errors';
import { connectToHost } from '../parts';

export type Notice = Exclude<ToTimeline, { id: number }>;

/** Pairs each question with its answer. `listener` gets what the extension says unasked. */
export function connectToExtension(listener: (notice: Notice) => void) {
  const waiting = new Map<number, { resolve(answer: unknown): void; reject(error: Error): void }>();
  // An answer that was meant for this page before a reload matches no question of this one.
  let id = Date.now() * 1000;
  const send = connectToHost<ToTimeline, FromTimeline>((message) => {
    if (!('id' in message)) {
      listener(message);
      return;
    }
    if (message.is === 'answer') waiting.get(message.id)?.resolve(message.answer);
    else waiting.get(message.id)?.reject(new CurfewError(message.reason, message.message));
    waiting.delete(message.id);
  });
  const ask = <Answer>(question: TimelineQuestion) =>
    new Promise<Answer>((resolve, reject) => {
      waiting.set(++id, { resolve, reject });
      send({ id, question });
    });
  const broker: BrokerReader = { request: (method, params) => ask({ ask: 'broker', method, params }) };
  return { broker, act: (request: ActionRequest) => ask({ ask: 'act', ...request }) };
}
