/** A model server whose every answer the test gives. It speaks the streaming API of each agent's maker. */
import { EventEmitter, on } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';

export interface ToolCall {
  name: string;
  input: unknown;
}

/** A request's JSON, or a part of it, in whatever shape its API has. */
type Json = ReturnType<typeof JSON.parse>;

export interface ModelApi {
  /** Agents also ask for titles and the like. Those requests are not turns, and get a few words. */
  isTurn(request: Json): boolean;
  /** What the model is shown as the result of a call. */
  resultOf(request: Json, id: string): string;
  /** The events of an answer that makes the call, or with none ends the conversation. */
  answer(id: string, call?: ToolCall): Record<string, unknown>[];
}

const lastWords = 'Finished.';

function textOf(content: unknown): string {
  if (Array.isArray(content)) return content.map((part) => textOf(part.text ?? part)).join('\n');
  return typeof content === 'string' ? content : JSON.stringify(content);
}

export const messagesApi: ModelApi = {
  isTurn: ({ tools = [] }) => tools.some(({ name }: ToolCall) => name === 'Bash'),
  resultOf: ({ messages }, id) =>
    textOf(
      messages.flatMap(({ content }: Json) => content).find((part: Json) => part.tool_use_id === id).content,
    ),
  answer(id, call) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [content_block, delta] = call
      ? [
          { type: 'tool_use', id, name: call.name, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(call.input) },
        ]
      : [
          { type: 'text', text: '' },
          { type: 'text_delta', text: lastWords },
        ];
    return [
      {
        type: 'message_start',
        message: {
          id: `msg_${id}`,
          type: 'message',
          role: 'assistant',
          model: 'scripted',
          content: [],
          usage,
        },
      },
      { type: 'content_block_start', index: 0, content_block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
      { type: 'message_stop' },
    ];
  },
};

export const responsesApi: ModelApi = {
  isTurn: (request) => !request.text?.format && JSON.stringify(request).includes('exec_command'),
  resultOf: ({ input }, id) => textOf(input.find((item: Json) => item.call_id === id && item.output).output),
  answer(id, call) {
    const response = { id: `resp_${id}`, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } };
    const item = call
      ? { type: 'custom_tool_call', call_id: id, ...call }
      : { type: 'message', id, role: 'assistant', content: [{ type: 'output_text', text: lastWords }] };
    return [
      { type: 'response.created', response },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response },
    ];
  },
};

export const generateContentApi: ModelApi = {
  isTurn: ({ tools }) => tools?.[0]?.functionDeclarations?.length > 0,
  resultOf({ contents }) {
    const parts = contents.flatMap(({ parts }: Json) => parts);
    const { response } = parts.findLast((part: Json) => part.functionResponse).functionResponse;
    return textOf(response.output ?? response);
  },
  answer(id, call) {
    const part = call ? { functionCall: { id, name: call.name, args: call.input } } : { text: lastWords };
    return [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] }];
  },
};

/** A request that waits for the model's answer. */
export interface Turn {
  request: Json;
  /** Gives the id by which `resultOf` finds the call's result in the next turn. */
  answer(call?: ToolCall): string;
}

/** `server` listens nowhere yet. */
export function scriptedModel(api: ModelApi) {
  const arrivals = new EventEmitter();
  const turns = on(arrivals, 'turn');
  let answers = 0;

  function answer(response: ServerResponse, call?: ToolCall) {
    const id = `call_${++answers}`;
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of api.answer(id, call)) {
      if (typeof event.type === 'string') response.write(`event: ${event.type}\n`);
      response.write(`data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
    return id;
  }

  /** The headers of each turn, which carry the provider's key. */
  const headers: Record<string, unknown>[] = [];
  const server = createServer((incoming, response) => {
    const isCompletion = /(\/messages|\/responses|:streamGenerateContent)(\?|$)/.test(incoming.url!);
    if (incoming.method !== 'POST' || !isCompletion) return void response.writeHead(404).end('{}');
    json(incoming).then(
      (request) => {
        if (!api.isTurn(request)) return answer(response);
        headers.push(incoming.headers);
        return arrivals.emit('turn', { request, answer: (call?: ToolCall) => answer(response, call) });
      },
      () => response.destroy(),
    );
  });
  return { server, headers, nextTurn: async (): Promise<Turn> => (await turns.next()).value[0] };
}
