import http from 'node:http';
import https from 'node:https';
import { type Answer, bodyOf } from './front.ts';

export function request(url: string, options: https.RequestOptions, body?: string | Buffer) {
  return new Promise<Answer>((resolve, reject) => {
    const length = body?.length ? { 'content-length': Buffer.byteLength(body) } : {};
    (url.startsWith('https') ? https : http)
      .request(url, { ...options, headers: { ...options.headers, ...length } }, (response) => {
        bodyOf(response).then(
          (bytes) => resolve({ status: response.statusCode ?? 0, headers: response.headers, body: bytes }),
          reject,
        );
      })
      .on('error', reject)
      .end(body);
  });
}
