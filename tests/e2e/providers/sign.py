# Prints the authorization header that botocore gives to the request on stdin.
import base64, json, sys
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

sent = json.load(sys.stdin)
request = AWSRequest("POST", sent["url"], headers=sent["headers"], data=base64.b64decode(sent["body"]))
request.context["timestamp"] = sent["headers"]["x-amz-date"]
signer = SigV4Auth(Credentials(*sent["keys"]), "bedrock", sent["region"])
signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
signer._inject_signature_to_request(request, signature)
print(request.headers["Authorization"])
