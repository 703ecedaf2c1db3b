import { DAY, HOUR } from '../../../lib/primitives/time.ts';
import type { Answer } from '../front.ts';
import type { AwsCall } from './call.ts';
import { inventSpotPrice, listOnDemandPrices } from './price-list.ts';
import { answerProducts, pricingError, toPage } from './products.ts';
import { ec2Answer, ec2Error, parseQuery } from './query.ts';

const ZONES = [...'abcd'];
const SPOT_PAGE = 1000;
/** Each type's history in a zone, as multiples of what Linux costs now. */
const HISTORY = [
  { productDescription: 'Linux/UNIX', factor: 1, from: HOUR, until: Number.NEGATIVE_INFINITY },
  { productDescription: 'Windows', factor: 3, from: HOUR, until: Number.NEGATIVE_INFINITY },
  { productDescription: 'Linux/UNIX', factor: 2, from: 2 * DAY, until: HOUR },
];
const SPOT_FILTERS = {
  'availability-zone': 'availabilityZone',
  'instance-type': 'instanceType',
  'product-description': 'productDescription',
};

/** What AWS asks for an hour of Linux, which is the same in every region. moto has no prices. */
export class Prices {
  /** By instance type. */
  readonly onDemand = new Map(listOnDemandPrices());
  /** The prices whose API answers only with an internal error. */
  readonly failing = new Set<'on-demand' | 'spot'>();
  readonly #spot = new Map<string, number | undefined>();

  /** Sets the price in one zone, or in all that have none of their own. Undefined takes the type off the market. */
  setSpot(type: string, price: number | undefined, zone = '') {
    this.#spot.set(`${type} ${zone}`, price);
  }

  findSpot(type: string, zone: string) {
    const key = [`${type} ${zone}`, `${type} `].find((each) => this.#spot.has(each));
    if (key) return this.#spot.get(key);
    return this.onDemand.has(type) ? inventSpotPrice(type, zone, this.onDemand.get(type)) : undefined;
  }

  /** Leaves no price at all. */
  clear() {
    this.onDemand.clear();
    this.#spot.clear();
  }

  getProducts(call: AwsCall): Answer {
    if (this.failing.has('on-demand')) return pricingError('InternalErrorException', 'Try again later.', 500);
    return answerProducts(call, this.onDemand);
  }

  describeSpotHistory({ action, input, region }: AwsCall): Answer {
    if (this.failing.has('spot')) return ec2Error('InternalError', 'An internal error has occurred.', 500);
    const { InstanceType, ProductDescription, AvailabilityZone, Filter = [], ...query } = parseQuery(input);
    const unknown = Filter.find(({ Name }) => !SPOT_FILTERS[Name]);
    if (unknown) return ec2Error('InvalidParameterValue', `The filter '${unknown.Name}' is invalid`);
    const wanted = [
      ['instanceType', InstanceType],
      ['productDescription', ProductDescription?.map((each) => each.replace(' (Amazon VPC)', ''))],
      ['availabilityZone', AvailabilityZone && [AvailabilityZone]],
      ...Filter.map(({ Name, Value }) => [SPOT_FILTERS[Name], Value]),
    ];
    const records = this.#listSpotHistory(region, Date.parse(query.StartTime) || 0).filter((record) =>
      wanted.every(([field, values]) => !values || values.includes(record[field])),
    );
    const { items, next = '' } = toPage(records, Math.min(query.MaxResults ?? SPOT_PAGE, SPOT_PAGE), query.NextToken);
    return ec2Answer(action, { spotPriceHistorySet: items, nextToken: next });
  }

  /** Newest first, back to the prices that held at the start. */
  #listSpotHistory(region: string, start: number) {
    const now = Date.now();
    const types = new Set([...this.onDemand.keys(), ...[...this.#spot.keys()].map((key) => key.split(' ')[0])]);
    const markets = [...types].flatMap((type) => ZONES.map((letter) => [type, region + letter]));
    return HISTORY.filter(({ until }) => now - until > start).flatMap(({ productDescription, factor, from }) =>
      markets.flatMap(([instanceType, availabilityZone]) => {
        const price = this.findSpot(instanceType, availabilityZone);
        if (price === undefined) return [];
        const [spotPrice, timestamp] = [(price * factor).toFixed(6), new Date(now - from).toISOString()];
        return { instanceType, productDescription, spotPrice, timestamp, availabilityZone };
      }),
    );
  }
}
