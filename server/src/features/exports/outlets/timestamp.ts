import { Integer, OctetString } from 'asn1js';
import { hash, randomBytes } from 'node:crypto';
import {
  AlgorithmIdentifier,
  id_sha256,
  MessageImprint,
  SignedData,
  TimeStampReq,
  TimeStampResp,
  TSTInfo,
} from 'pkijs';
import type { Witness } from '../protocol/schema';
import { checkTimestamp } from '../../../verify/timestamp';
import type { WithSecrets } from './definition';
import { isAccepted, post } from './http';

/** Asks an RFC 3161 authority, which sees only the note's digest. Gives the token in base64, once it has checked it. */
export async function requestTimestamp(authority: WithSecrets<Witness>, note: string): Promise<string> {
  const messageImprint = new MessageImprint({
    hashAlgorithm: new AlgorithmIdentifier({ algorithmId: id_sha256 }),
    hashedMessage: new OctetString({ valueHex: new Uint8Array(hash('sha256', note, 'buffer')) }),
  });
  // A first byte of 1 keeps the integer positive and in its shortest form.
  const nonce = new Integer({ valueHex: Uint8Array.of(1, ...randomBytes(15)) });
  const query = new TimeStampReq({ version: 1, messageImprint, nonce, certReq: true }).toSchema().toBER();
  const answer = await post(authority, 'application/timestamp-query', Buffer.from(query));
  if (!isAccepted(answer)) throw new Error(`It answered with status ${answer.status}.`);

  const { token, echoed } = readReply(answer.body);
  const { trusted } = await checkTimestamp(token, note, authority.definition.authority_ca);
  if (!echoed?.isEqual(nonce)) throw new Error('Its token answers another request.');
  if (!trusted)
    throw new Error('Its certificate leads to no trusted one. Add it with its CA as --authority-ca-file.');
  return token.toString('base64');
}

function readReply(reply: Buffer = Buffer.alloc(0)): { token: Buffer; echoed: Integer | undefined } {
  try {
    const { timeStampToken } = TimeStampResp.fromBER(new Uint8Array(reply));
    const content = new SignedData({ schema: timeStampToken?.content }).encapContentInfo.eContent;
    if (timeStampToken && content) {
      return {
        token: Buffer.from(timeStampToken.toSchema().toBER()),
        echoed: TSTInfo.fromBER(content.getValue()).nonce,
      };
    }
  } catch {
    // It is refused like a reply that holds no token.
  }
  throw new Error('Its answer holds no RFC 3161 token.');
}
